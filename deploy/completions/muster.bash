# Completion for muster, muster-dispatcher and muster-worker. It reads their --help, so it cannot fall behind them.

_muster_commands() { sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$1"; }
_muster_flags() { sed -n 's/^  \(-., \)\{0,1\}\(--[a-z][a-z-]*\).*/\2/p' <<<"$1"; }
# _muster_value HELP FLAG: what the flag takes, such as FILE or json|csv.
_muster_value() {
    [[ $2 =~ ^--[a-z-]+$ ]] && sed -n "s/^  \(-., \)\{0,1\}$2 \([^ ][^ ]*\).*/\2/p" <<<"$1"
}

_muster() {
    local typed=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=("${1/#\~/$HOME}")
    local help word value offers
    help=$("${command[@]}" --help 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if _muster_commands "$help" | grep -qxFe "$word"; then
            command+=("$word")
            help=$("${command[@]}" --help 2>/dev/null)
        fi
    done

    value=$(_muster_value "$help" "$previous")
    if [[ $value == *'|'* ]]; then
        offers=${value//|/ }
    elif [[ $value ]]; then
        offers= # Bash then offers files.
    elif [[ $typed == -* ]]; then
        offers=$(_muster_flags "$help")
    else
        offers=$(_muster_commands "$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$typed")
}

complete -o default -F _muster muster muster-dispatcher muster-worker
