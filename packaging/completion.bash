# Bash completion for rocemu. The program supplies the words; where it has none, Bash offers files.

_rocemu() {
	mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2")
}

complete -o default -F _rocemu rocemu
