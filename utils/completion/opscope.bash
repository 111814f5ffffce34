# Bash completion for opscope's commands. Options, their values, subcommands and the tags of a
# profile specification are read from each command's --help, so they follow the command.
# shellcheck shell=bash

# Prints the help of a command, with each option and its description on one line.
_opscope_help() {
	"$@" --help 2>/dev/null </dev/null |
		awk '/^        / { sub(/^ +/, ""); printf " %s", $0; next } { printf "\n%s", $0 }
			END { print "" }'
}

# Prints the lines of $help from the heading that starts with $1 to the next blank line.
_opscope_section() {
	sed -n "/^$1/,/^\$/{/^  /p}" <<<"$help"
}

# Prints the long options, less the obsolete. One that needs a value ends in "=".
_opscope_options() {
	sed -En '/  (obsolete|accepted)[;, ]/d
		s/^  (-., |    )(--[a-z0-9-]+)[= ][A-Z].*/\2=/p
		s/^  (-., |    )(--[a-z0-9-]+).*/\2/p' <<<"$help"
}

# Sets $option, $placeholder and $description from the line of the option $1, if it has a value.
_opscope_describe() {
	local line pattern='^  (-.)?,? +(--[a-z0-9-]+)(\[?[= ])([A-Z][^] ]*)]? +(.*)'

	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		[[ $1 == "${BASH_REMATCH[1]}" || $1 == "${BASH_REMATCH[2]}" ]] || continue
		# An optional value is never a word of its own.
		[[ ${BASH_REMATCH[3]} != \[* || $2 == attached ]] || return
		option=${BASH_REMATCH[2]} placeholder=${BASH_REMATCH[4]}
		description=${BASH_REMATCH[5]}
		return
	done <<<"$help"
	return 1
}

# Prints the words of the list that $description ends with, as in "sort by a (default), b or c".
_opscope_choices() {
	sed -E 's/ \([^)]*\)//g; s/;.*//; s/(, or| or|, and| and) /, /g' <<<"$description" |
		awk -F ', ' 'NF > 1 {
			sub(/.* /, "", $1)
			for (i = 1; i <= NF; i++)
				if (sub(/ (to|for) .*/, "", $i) >= 0 && $i ~ /^[a-z][a-z0-9-]*$/)
					print $i
		}'
}

_opscope_events() {
	"${program%"${program##*/}"}ophelp" 2>/dev/null | sed -n 's/^\([^ \t:]*\): (counter.*/\1/p'
}

_opscope_sessions() {
	local i directory=${OP_SESSION_DIR-}

	for i in "${!words[@]}"; do
		case ${words[i]} in
		--session-dir=*) directory=${words[i]#*=} ;;
		--session-dir) directory=${words[i + 1]-} ;;
		esac
	done
	[[ $directory || ! -d oprofile_data ]] || directory=oprofile_data
	directory=${directory/#\~\//$HOME/}
	(cd -- "${directory:-/var/lib/oprofile}/samples" 2>/dev/null && compgen -d)
}

# Offers the lines of standard input that start with $value.
_opscope_offer() {
	local candidate

	while IFS= read -r candidate; do
		[[ $candidate && $candidate == "$value"* ]] && COMPREPLY+=("$head$candidate")
	done
}

# The same for the last item of a list. A name on disk may hold anything, so it is quoted.
_opscope_offer_item() {
	local item

	head+=${value%"${value##*,}"} value=${value##*,}
	_opscope_offer < <(while IFS= read -r item; do printf '%q\n' "$item"; done)
}

# Offers files, directories or commands, as the option $1 of compgen says.
_opscope_offer_paths() {
	compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -P "$head" -- "$value")
}

_opscope_value() {
	case "$option $placeholder" in
	--event\ * | --events\ *) _opscope_offer_item < <(_opscope_events) ;;
	--save\ * | --session\ * | *\ SESSION) _opscope_offer_item < <(_opscope_sessions) ;;
	*\ PID | *\ PIDS) _opscope_offer_item < <(cd /proc && printf '%s\n' [0-9]*) ;;
	*\ DIR | *-dirs\ * | *-path\ *) _opscope_offer_paths -d ;;
	*\ FILE | *\ PATH) _opscope_offer_paths -f ;;
	--group\ *) _opscope_offer < <(compgen -g) ;;
	*\ FORMAT | *\ LIST | *\ MODE | *\ NAME | *\ WHEN)
		_opscope_offer_item < <(_opscope_choices)
		;;
	esac
}

_opscope_tag_value() {
	head=${value%%:*}: value=${value#*:}
	case $head in
	session: | session-exclude:) _opscope_offer_item < <(_opscope_sessions) ;;
	event:) _opscope_offer_item < <(_opscope_events && printf '%s\n' wall alloc lock) ;;
	state:) _opscope_offer_item < <(printf '%s\n' running runnable sleeping io) ;;
	archive:) _opscope_offer_paths -d ;;
	*image*) _opscope_offer_paths -f ;;
	esac
}

# Completes a word that is neither an option nor an option's value.
_opscope_argument() {
	local tags

	tags=$(_opscope_section 'Profile specification' | sed -E 's/^  //; s/  .*//' |
		grep -oE '[a-z-]+:')
	if [[ $tags && $value == *:* ]]; then
		_opscope_tag_value
		return
	fi
	_opscope_offer <<<"$tags"
	_opscope_offer < <(_opscope_section Subcommands | awk '{ print $1 }')
	case $usage in
	*SUBCOMMAND*) ;;
	*COMMAND*) _opscope_offer_paths -c ;;
	*EVENT*) _opscope_offer < <(_opscope_events) ;;
	*INPUT* | *BEFORE* | *SESSION*)
		_opscope_offer_item < <(_opscope_sessions)
		if [[ $usage == *FILE* ]]; then _opscope_offer_paths -f; else _opscope_offer_paths -d; fi
		;;
	*FILE*) _opscope_offer_paths -f ;;
	*SPECIFICATION*) [[ $value != */* ]] || _opscope_offer_paths -f ;;
	esac
}

_opscope() {
	local program=${1/#\~\//$HOME/} line=${COMP_LINE:0:COMP_POINT} words i
	local help usage option='' placeholder description head='' value

	# COMP_WORDS is also split at ":" and "=". Without -r, an escaped space stays in its word.
	# shellcheck disable=SC2162
	read -a words <<<"$line."
	value=${words[-1]%.}
	unset 'words[-1]'
	COMPREPLY=()
	help=$(_opscope_help "$program")
	for ((i = 1; i < ${#words[@]}; i++)); do
		if [[ $option ]]; then
			option=
		elif [[ ${words[i]} == -* ]]; then
			_opscope_describe "${words[i]}" apart
		elif [[ $(_opscope_section Subcommands) == *"  ${words[i]}  "* ]]; then
			help=$(_opscope_help "$program" "${words[i]}")
		elif [[ $help == *'(COMMAND '* ]]; then
			# The rest belongs to the profiled command.
			compopt -o default 2>/dev/null
			return
		fi
	done
	usage=$(grep '^Usage:' <<<"$help")

	if [[ $option ]]; then
		_opscope_value
	elif [[ $value == --*=* ]]; then
		head=${value%%=*}= value=${value#*=}
		_opscope_describe "${head%=}" attached && _opscope_value
	elif [[ $value == -* ]]; then
		_opscope_offer < <(_opscope_options)
	else
		_opscope_argument
		[[ ${#COMPREPLY[@]} != 0 || $value ]] || _opscope_offer < <(_opscope_options)
	fi

	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *[:=] ]] || compopt -o nospace 2>/dev/null
	# Readline replaces only what follows the last of its word breaks.
	COMPREPLY=("${COMPREPLY[@]#"${head%"${head##*["${COMP_WORDBREAKS//[^:=]/} "]}"}"}")
}

# Each command's name is a link to this file.
for _opscope_link in "${BASH_SOURCE[0]%/*}"/o*; do
	[[ -L $_opscope_link && $_opscope_link -ef ${BASH_SOURCE[0]} ]] &&
		complete -F _opscope "${_opscope_link##*/}"
done
unset _opscope_link
