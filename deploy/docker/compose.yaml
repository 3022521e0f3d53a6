# Redis, a dispatcher and two workers. Put your endpoints in deploy/etc/muster.json, then:
#     docker compose -f deploy/docker/compose.yaml up --build
#     docker compose -f deploy/docker/compose.yaml exec dispatcher muster doctor
name: muster

x-muster: &muster
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
  environment: {MUSTER_REDIS: "redis://redis:6379"}
  depends_on: [redis]
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    restart: unless-stopped

  dispatcher:
    <<: *muster
    # No tokens, so the port is published on the host's loopback only.
    command: [muster-dispatcher, --config, /etc/muster/muster.json,
              --listen, "0.0.0.0:8080", --no-auth, --history, /var/lib/muster/history.db]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["../etc:/etc/muster:ro", "history:/var/lib/muster"]

  worker:
    <<: *muster
    command: [muster-worker]
    deploy: {replicas: 2}
    stop_grace_period: 60s

volumes:
  redis:
  history:
