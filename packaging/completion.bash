# Bash completion for rocemu. The program supplies the words. It prints nothing where Bash should offer
# files, and an empty line where there is nothing to offer.

_rocemu() {
	local words=("${COMP_WORDS[@]:1:COMP_CWORD-1}")

	# Straight after "=" or ":", that character is the current word, and $2 is empty.
	if [[ -z $2 && ${COMP_WORDS[COMP_CWORD]-} == [=:] ]]; then
		words+=("${COMP_WORDS[COMP_CWORD]}")
	fi
	mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]}" "$2" 2>/dev/null)
	case ${#COMPREPLY[@]}:${COMPREPLY[0]-} in
	1:)
		COMPREPLY=()
		compopt +o default
		;;
	1:*[.=])
		compopt -o nospace
		;;
	esac 2>/dev/null || true # compopt fails unless a key press called this
}

complete -o default -F _rocemu rocemu
