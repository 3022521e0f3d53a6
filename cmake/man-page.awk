# Turns the text of --help into a man page. Variables: title, version.

function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function start_section(name, kind) {
    if (style == "verbatim") print ".fi"
    print ".SH " name
    if (kind == "verbatim") print ".nf"
    style = kind
}

NR == 1 { synopsis = substr($0, length("Usage: ") + 1) }
NR == 3 {
    printf ".TH %s 1 \"\" \"Muster %s\"\n.nh\n.ad l\n", toupper(title), version
    print ".SH NAME\n" title " \\- " escaped($0)
    print ".SH SYNOPSIS\n" escaped(synopsis)
}
NR <= 3 { next }

/^$/ { if (style == "verbatim") print; if (style == "list") style = ""; next }
/^Commands:$/ { start_section("COMMANDS", "list"); next }
/^Flags:$/ { start_section("FLAGS", "list"); next }
/^Common flags/ { start_section("COMMON FLAGS", "list"); print "The environment variable is in brackets."; next }
style == "" { start_section("DESCRIPTION", "verbatim") }
style == "verbatim" { print escaped($0); next }

/^  [^ ]/ {
    term = substr($0, 3)
    $0 = match(term, /  +/) ? substr(term, RSTART) : ""
    if (RSTART) term = substr(term, 1, RSTART - 1)
    print ".TP\n\\fB" escaped(term) "\\fR"
}
{ sub(/^ +/, ""); if ($0 != "") print escaped($0) }

END {
    start_section("SEE ALSO", "")
    print "\\fBmuster\\fR(1), \\fBmuster\\-dispatcher\\fR(1), \\fBmuster\\-worker\\fR(1), and the manual in share/doc/muster."
}
