# From otf2-print, a line "LOCATION TIME KIND DETAILS" for each call, message, collective and counter.
BEGIN { FS = "\"" }
function after(label, text) {
    text = substr($0, index($0, label) + length(label))
    sub(/[,)].*/, "", text)
    return text
}
function peer() { return $3 ~ /^ <[0-9]+>\)/ ? substr($3, 3, index($3, ">") - 3) : 0 }

{ split($1, word, " ") }
word[1] == "ENTER" { print word[2], word[3], "enter", $2; next }
word[1] == "LEAVE" { print word[2], word[3], "leave", $2; next }
word[1] == "METRIC" { print word[2], word[3], "counter", $2, (/UINT64/ ? after("UINT64; ") : ""); next }
word[1] ~ /^MPI_I?SEND$/ { print word[2], word[3], "send", peer(), after("Tag: "), after("Length: ") }
word[1] ~ /^MPI_I?RECV$/ { print word[2], word[3], "receive", peer(), after("Tag: "), after("Length: ") }
word[1] == "MPI_COLLECTIVE_BEGIN" { print word[2], word[3], "begin" }
word[1] == "MPI_COLLECTIVE_END" {
    root = $5 ~ /^ <[0-9]+>\)/ ? substr($5, 3, index($5, ">") - 3) : 0
    print word[2], word[3], "end", after("Operation: "), root, after("Sent: "), after("Received: ")
}
