# shellcheck shell=bash
# Sourced by the other scripts: it moves to the top of the checkout and installs what they need.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# packages_of GROUP...
packages_of() {
	awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' scripts/debian-packages.txt
}

# need GROUP...: install the missing Debian packages of these groups of scripts/debian-packages.txt.
need() {
	local package missing=()

	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian: install the equivalents of scripts/debian-packages.txt." >&2
		return
	fi
	while read -r package; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done < <(packages_of "$@")
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing ${missing[*]}" >&2
	as_root apt-get update -qq >&2
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Bring .venv up to date with scripts/requirements.txt.
need_venv() {
	cmp -s scripts/requirements.txt .venv/requirements.txt && return
	need python
	python3 -m venv .venv
	.venv/bin/pip install -q --disable-pip-version-check -r scripts/requirements.txt
	cp scripts/requirements.txt .venv/requirements.txt
}

# Unpack Debian's promtool into .venv. Installing its package would start Prometheus on port 9090.
need_promtool() {
	local package directory

	if command -v promtool >/dev/null || [ -x .venv/bin/promtool ] ||
		! command -v dpkg-deb >/dev/null; then
		return 0
	fi
	as_root apt-get update -qq >&2
	package=$(packages_of promtool)
	# Debian 13 has it in a package of its own.
	if apt-cache show promtool 2>/dev/null | grep '^Filename:' >/dev/null; then package=promtool; fi
	echo "Unpacking promtool from $package" >&2
	directory=$(mktemp -d)
	(cd "$directory" && apt-get download -qq "$package" >&2)
	dpkg-deb --fsys-tarfile "$directory"/*.deb | tar -x -C "$directory" ./usr/bin/promtool
	mv "$directory/usr/bin/promtool" .venv/bin/
	rm -r "$directory"
}

# configure DIRECTORY [MESON-OPTION...]
configure() {
	local directory=$1 log
	shift

	need build
	[ ! -f "$directory/build.ninja" ] || return 0
	log=$(meson setup "$directory" "$@" 2>&1) || {
		echo "$log" >&2
		return 1
	}
}

# compile DIRECTORY [TARGET...]
compile() {
	NINJA_STATUS='[%f/%t] ' ninja -C "$@" | tee -a "$1/compile.log" >&2
}

# warned_files DIRECTORY: those whose making drew a warning from the compiler.
warned_files() {
	awk -v directory="$1" '
		/^\[[0-9]+\/[0-9]+\] / { sub(/ with a custom command.*/, ""); made = $NF }
		/warning: .*\[-W/ { print directory "/" made }' "$1/compile.log" | sort -u
}

# compile_strictly DIRECTORY [TARGET...]: fail on a warning, even one that compile let pass before.
# Turning on -Werror would instead compile everything again after scripts/build.
compile_strictly() {
	[ ! -f "$1/compile.log" ] || warned_files "$1" | xargs rm -f "$1/compile.log"
	compile "$@"
	[ -n "$(warned_files "$1")" ] || return 0
	echo "Warnings are errors here. See $1/compile.log." >&2
	return 1
}
