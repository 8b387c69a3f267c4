# Bash completion for the commands of tracekit. It asks a command for its options and formats.

# _tracekit_values COMMAND OPTION VALUE: the choices for an option whose help calls its value VALUE.
_tracekit_values() {
    case $2:$3 in
    *\|*) echo "${3//|/ }" ;;
    -f:FORMAT | --from:FORMAT) "$1" --list-formats | awk '$2 == "yes" { print $1 }' ;;
    *:FORMAT) "$1" --list-formats | awk '$3 == "yes" { print $1 }' ;;
    esac
}

_tracekit() {
    local command=${1/#\~/$HOME} word=$2 before=$3 options value words
    local line='^ +((-.), )?(--[a-z0-9-]+)( ([^ ]+))?.*'

    # Bash makes three words of --option=value.
    [ "$before" != = ] || before=${COMP_WORDS[COMP_CWORD - 2]}
    [ "$word" != = ] || word=
    options=$("$command" --help 2>/dev/null | sed -nE "s/$line/\\3\\t\\2\\t\\5/p")
    value=$(awk -F '\t' -v option="$before" '$1 == option || $2 == option { print $3 }' <<<"$options")

    if [ -n "$value" ] && [ "$value" != FILE ]; then
        words=$(_tracekit_values "$command" "$before" "$value")
    elif [[ $word == -* ]]; then
        words=$(cut -f 1 <<<"$options")
    else
        return 0 # the shell offers files
    fi
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _tracekit @COMMANDS@
