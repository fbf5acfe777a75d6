# Bash completion for rocemu. The words come from its --help, so they follow the binary.

_rocemu() {
	local program=$1 word=$2 words=

	if [ "$COMP_CWORD" -eq 1 ]; then
		words="--help --version $("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
	elif [[ $word == -* ]]; then
		words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \)\?\(--[a-z0-9-]\+\).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _rocemu rocemu
