"""What each release has left in Redis and in a history file, kept so that every later release must open it."""
