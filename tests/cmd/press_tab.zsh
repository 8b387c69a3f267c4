# press_tab.zsh SHELL SETUP LINE: starts an interactive shell on a terminal, types the line and a Tab,
# and leaves the words that it then has in the file "line".
zmodload zsh/zpty
zpty shell "TERM=vt100 HISTFILE=/dev/null INPUTRC=/dev/null PS1= $1"
zpty -w shell "$2; PS1=rea''dy"
zpty -r shell screen '*ready*'
zpty -w shell "$3"$'\t\C-a'"echo >line "$'\C-e'"; exit"
while zpty -r shell screen; do :; done
