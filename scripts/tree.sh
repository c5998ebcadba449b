# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Incremental kernel builds. What is to be built is first put in $stage: the
# patched files under files/, and the wanted options in config. A work folder,
# $work, holds one source tree and one object folder, in which only files whose
# content changes are touched.

UNCHANGED='nothing was changed'

# Run git in $tree. Its repository is named outright, or a broken tree would send
# git to one further up.
tree_git() {
	git -C "$tree" --git-dir=.git "$@"
}

# Set $source, and $stage to an empty stage.
open_stage() {
	source=$("$top/lab/fetch")
	stage=$(mktemp -d)
	trap 'rm -rf "$stage"' EXIT
	mkdir "$stage/files"
}

# Print the files that the given patches change or create.
patched_files() {
	sed -n 's|^+++ b/\([^\t]*\).*|\1|p' "$@" | sort -u
}

# Copy in the files that the given patches change, unless they are staged already.
stage_originals() {
	local file

	patched_files "$@" | while read -r file; do
		if [[ -e $source/$file && ! -e $stage/files/$file ]]; then
			echo "$file"
		fi
	done | (cd "$source" && tar -chf - -T -) | (cd "$stage/files" && tar -xpmf -)
}

# Apply the given patches on top of those already staged, with no fuzz. If one
# fails, $stage_hint is the advice.
stage_patches() {
	local patch messages reason

	if (($# == 0)); then
		return
	fi
	if reason=$(too_old "$source"); then
		die "$reason; $UNCHANGED" "without the later stable fixes, a guest could lose data"
	fi
	if patch=$(grep -lE '^(deleted file mode|rename from) ' "$@"); then
		die "cannot apply a patch that removes a file: $patch"
	fi
	stage_originals "$@" || die "cannot read $source; $UNCHANGED"
	for patch; do
		if ! messages=$(LC_ALL=C patch -d "$stage/files" -p1 -tN -F0 -r - \
			--no-backup-if-mismatch <"$patch" 2>&1); then
			grep -v '^Hunk .* succeeded' <<<"$messages" >&2
			die "$patch does not apply to ${source##*/}; $UNCHANGED" "${stage_hint-}"
		fi
	done
}

# Stage the fragments on standard input. The last to name an option decides it.
stage_config() {
	awk 'match($0, /CONFIG_[A-Za-z0-9_]+/) {
		line[substr($0, RSTART, RLENGTH)] = $0
	} END { for (name in line) print line[name] }' | LC_ALL=C sort >"$stage/config"
}

# Print what differs in this base from the other fragments, if anything does.
base_config() {
	local file

	for file in "$top/lab/config/$linux_base"{,"-$arch"}.config; do
		if [[ -e $file ]]; then
			cat "$file"
		fi
	done
}

# Print the lab's configuration fragments for variant $1 of $arch.
variant_config() {
	cat "$top/lab/config/"{common,"$arch"}.config
	base_config
	case $1 in
	patched) cat "$top/lab/config/patched.config" ;;
	debug) cat "$top/lab/config/"{patched,debug}.config ;;
	host) cat "$top/lab/config/"{host,"$arch-host"}.config ;;
	esac
}

# Print a name for the source, the compiler and the stage. The arguments are
# tests for find, which leave staged files out.
stage_key() {
	{
		echo "${source##*/}"
		"${cross}gcc" --version
		cd "$stage" && find . -type f "$@" -print0 | LC_ALL=C sort -z |
			xargs -0 sha256sum
	} | sha256sum | cut -c1-16
}

# Linux's makefiles quote no path.
check_cache_path() {
	if [[ $cache == *[[:space:]\"\#\$%\&\'\(\)*:\;\<=\>?\[\\\`\|]* ]]; then
		die "Linux cannot be built under '$cache'" \
			"set UNSTALL_CACHE to a path of letters, digits and / . _ -"
	fi
}

# Set $work to the folder named $1, and lock it until the script ends.
lock_work() {
	check_cache_path
	work=$cache/build/${source##*/}/$1
	mkdir -p "$work"
	exec 9>"$work/lock"
	flock 9
}

# replace_file NEW OLD: remove OLD if there is no NEW. The tree is hard-linked to
# the source, so a file is never written in place.
replace_file() {
	if cmp -s "$1" "$2"; then
		return
	fi
	mkdir -p "${2%/*}"
	rm -f "$2"
	if [[ -e $1 ]]; then
		cp "$1" "$2"
	fi
}

# Make the tree equal to the source overlaid with the staged files.
sync_tree() {
	local file

	if [[ ! -d $work/tree ]]; then
		rm -rf "$work/tree.part"
		cp -al "$source" "$work/tree.part" || return
		mv "$work/tree.part" "$work/tree"
	fi
	# Listed before they change, so that an interrupted run is undone too.
	(cd "$stage/files" && find . -type f) >>"$work/touched"
	sort -u -o "$work/touched" "$work/touched"
	while read -r file; do
		if [[ -e $stage/files/$file ]]; then
			replace_file "$stage/files/$file" "$work/tree/$file"
		else
			replace_file "$source/$file" "$work/tree/$file"
		fi
	done <"$work/touched"
}

# At a low priority, since an emulated host that runs meanwhile has timeouts to meet.
kmake() {
	KBUILD_BUILD_USER=unstall KBUILD_BUILD_HOST=lab \
		nice -n 19 make -s -C "$work/tree" O="$work/obj" ARCH="$karch" \
		CROSS_COMPILE="$cross" "$@"
}

configure() {
	kmake KCONFIG_ALLCONFIG="$stage/config" allnoconfig
}

# Kconfig drops an option without a word when its dependencies are not met.
# Print the settings on standard input that the work folder has not got.
dropped_options() {
	awk -F= 'NR == FNR { value[$1] = $2; next }
		/^CONFIG_/ && $2 != ($1 in value ? value[$1] : "n")' "$work/obj/.config" -
}

# Print what the kbuild file in folder $1 builds: objects, and folders with a
# slash at the end.
kbuild_goals() {
	local file=$work/tree/$1/Kbuild

	[[ -e $file ]] || file=$work/tree/$1/Makefile
	make -s -C "$work/obj" -f - srctree="$work/tree" src="$work/tree/$1" \
		obj="$1" SRCARCH="$srcarch" unstall-goals <<-EOF
			include .config
			include $file
			parts = \$(foreach s,y m objs,\$(\$(1:.o=-\$s)))
			goals := \$(obj-y) \$(obj-m) \$(lib-y)
			goals += \$(foreach o,\$(filter %.o,\$(goals)),\$(call parts,\$o))
			unstall-goals: ; @printf '%s\n' \$(addprefix $1/,\$(goals))
		EOF
}

objects_under() {
	local goal file

	for goal in $(kbuild_goals "$1"); do
		if [[ $goal == */ ]]; then
			if [[ $goal == */kvm/* || $sources == *" $goal"* ]]; then
				objects_under "${goal%/}"
			fi
			continue
		fi
		file=${goal%.o}.c
		if [[ $file == *..* ]]; then
			file=$(realpath -ms --relative-to=/ "/$file")
		fi
		if [[ $sources == *" $file "* ]]; then
			echo "$goal"
		fi
	done
}

# Print the objects that the work folder's configuration builds from the given
# files, as kbuild names them: virt/kvm's belong to the architecture's folder.
configured_objects() {
	local sources=" $* " srcarch=${karch%_64} dir

	for dir in "arch/$srcarch" $(printf '%s\n' "$@" | sed -n 's|/.*\.c$||p' |
		grep -vxE 'arch|tools|Documentation' | sort -u); do
		objects_under "$dir"
	done | sort -u
}
