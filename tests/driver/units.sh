# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# What tests/run runs. A unit is the smallest thing that passes or fails alone, and
# is written "KIND ARCH NAME". An ARCH of "other" means that it boots nothing.
#
#   quick   a file in tests/quick
#   file    a file in tests/lab or tests/deep, on one architecture
#   test    one test of such a file, if the file has the tag "separate"
#   mutant  a patch in tests/mutants
#   lint    a linter
#   verify  a configuration in kernel/configs

LAB_ARCHS=(x86_64 arm64 riscv64 ppc64le)

# Set $kind, $arch and $name from unit $1, and $label to what people call it.
# shellcheck disable=SC2034
load_unit() {
	read -r kind arch name <<<"$1"
	case $kind in
	file | test) label="$name on $arch" ;;
	quick) label=$name ;;
	*) label="$kind $name" ;;
	esac
}

has_kernel() {
	[[ " $LAB_KERNELS " == *" $1 "* ]]
}

boots() {
	[[ $1 == ?(*/)@(lab|deep)/+([^/]) ]]
}

# list_tests FILE [TAG]...: print the titles of its tests that have none of the tags.
list_tests() {
	awk -v unwanted="${*:2}" '
	sub(/^# bats file_tags=/, "") { file_tags = $0 }
	sub(/^# bats test_tags=/, "") { test_tags = $0 }
	sub(/^@test "/, "") {
		tags = "," file_tags "," test_tags ","
		test_tags = ""
		gsub(/ /, "", tags)
		for (i = split(unwanted, tag, " "); i; i--)
			if (index(tags, "," tag[i] ","))
				next
		sub(/" \{$/, "")
		print
	}' "$1"
}

count_tests() {
	list_tests "$@" | wc -l
}

# Print the tags that leave a test out on architecture $1.
unwanted_tags() {
	echo "no:$1"
	if ! has_kernel "$1:stock"; then
		echo stock
	fi
}

list_file_units() {
	local arch title

	if ! boots "$1"; then
		echo "quick other $1"
		return
	fi
	(($(count_tests "$1"))) || die "$1 has no line that begins '@test \"'"
	for arch in "${LAB_ARCHS[@]}"; do
		if (($(count_tests "$1" separate) == 0)); then
			list_tests "$1" "no:$arch" | while IFS='' read -r title; do
				echo "test $arch $1: $title"
			done
		elif (($(count_tests "$1" "no:$arch"))); then
			echo "file $arch $1"
		fi
	done
}

list_mutant_units() {
	local patch arch

	for patch in "$@"; do
		arch=$(mutant_header "$patch" Arch) || exit
		echo "mutant $arch ${patch#"$top"/}"
	done
}

list_verify_units() {
	awk '/^[^#]/ { print "verify other", $1 }' kernel/configs
}

# Print every unit of $level, or those of $files alone if the user named them.
list_units() {
	local file name mutants

	for file in "${files[@]}"; do
		case $file in
		*.patch) list_mutant_units "$file" ;;
		kernel/configs) list_verify_units ;;
		*) list_file_units "$file" ;;
		esac
	done
	if [[ -n $files_named || $level == check-quick ]]; then
		return
	fi
	for name in $(tests/lint --list); do
		echo "lint other $name"
	done
	if [[ $level == check-deep ]]; then
		list_verify_units
		mapfile -t mutants < <(list_mutants)
		list_mutant_units "${mutants[@]}"
	fi
}

# Whether LAB_KERNELS, MUTANTS and CONFIGURATIONS let the loaded unit run.
# shellcheck disable=SC2053 # the last two are patterns
is_selected() {
	case $kind in
	verify) [[ $name == ${CONFIGURATIONS:-*} ]] ;;
	file | test) [[ " ${archs[*]} " == *" $arch "* ]] ;;
	mutant)
		has_kernel "$arch:patched" && [[ $(basename "$name" .patch) == ${MUTANTS:-*} ]]
		;;
	esac
}
