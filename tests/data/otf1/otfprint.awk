# From otfprint, a line "PROCESS TIME KIND DETAILS" for each call, message, collective and counter.
function name(text) {
    text = substr($0, index($0, "name \"") + 6)
    return substr(text, 1, index(text, "\"") - 1)
}
function number(field) { return substr(field, 1, length(field) - 1) }

$3 == "Enter:" {
    stack[$7, ++depth[$7]] = functions[$5]
    print number($7), $2, "enter", functions[$5]
    next
}
$3 == "Leave:" {
    print number($7), $2, "leave", ($5 == "0," && depth[$7] ? stack[$7, depth[$7]] : functions[$5])
    if (depth[$7]) depth[$7]--
    next
}
# Only unsigned values are printed alike by both tools.
$3 == "Counter:" {
    print number($5), $2, "counter", counters[$7], (unsigned[$7] ? $9 : "")
    next
}
$3 == "SendMessage:" { print number($5), $2, "send", number($7), number($11), number($13) }
$3 == "ReceiveMessage:" { print number($5), $2, "receive", number($7), number($11), number($13) }
$3 == "Collective:" {
    print number($5), $2, "begin"
    printf "%s %.0f end %s %s %s %s\n", number($5), $2 + $17, ops[$7], number($11), number($13), number($15)
}
$3 == "BeginCollective:" {
    print number($5), $2, "begin"
    pending[$5, number($11)] = ops[$7] " " number($13) " " number($15) " " number($17)
}
$3 == "EndCollective:" {
    sub(/,$/, "", $7)
    print number($5), $2, "end", pending[$5, $7]
}
$2 == "DefFunction:" { functions[$6] = name() }
$2 == "DefCollective:" {
    ops[$6] = toupper(name())
    sub(/^MPI_/, "", ops[$6])
}
$2 == "DefCounter:" {
    counters[$6] = name()
    unsigned[$6] = /UNSIGNED/
}
