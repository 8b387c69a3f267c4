#compdef @COMMANDS@
# Zsh completion for the commands of tracekit. It asks a command for its options and formats.

local command=${~words[1]} line value action help MATCH MBEGIN MEND
local -a specs choices match mbegin mend

for line in ${(f)"$($command --help 2>/dev/null)"}; do
    [[ $line =~ '^ +((-.), )?(--[a-z0-9-]+)( ([^ ]+))? +(.*)' ]] || continue
    value=$match[5] help=${match[6]//]/\\]} choices=()
    case $match[3]:$value in
    *\|*) choices=(${(s:|:)value}) ;;
    --from:FORMAT) choices=($($command --list-formats | awk '$2 == "yes" { print $1 }')) ;;
    *:FORMAT) choices=($($command --list-formats | awk '$3 == "yes" { print $1 }')) ;;
    esac
    action=${choices:+(${(j: :)choices})}
    [[ $value != FILE ]] || action=_files
    action=${value:+:${value//:/\\:}:${action:- }}
    specs+=("*$match[3]${value:+=}[$help]$action")
    [[ -z $match[2] ]] || specs+=("*$match[2]${value:++}[$help]$action")
done
_arguments -s -S $specs '*:trace:_files'
