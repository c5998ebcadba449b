# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Carry the record of passes from one machine to the next, in a file that is
# committed. Each of its lines has a unit's folder, a key, and what passed when.

SAVED_LINE='[a-z]+-[[:alnum:]._-]+ [0-9a-f]{16} [0-9]+ passed, [[:alnum:] :-]+'

saved=tests/passes/$linux_base

print_current_passes() {
	local unit folder key

	for unit in "${units[@]}"; do
		load_unit "$unit"
		folder=$(pass_folder)
		if [[ -d $folder ]] && key=$(unit_key) && [[ -f $folder/$key.pass ]]; then
			echo "${folder##*/} $key $(<"$folder/$key.pass")"
		fi
	done
}

save_passes() {
	[[ -n $source ]] ||
		die "without the source of Linux $linux_base, no pass is current" "run lab/fetch"
	print_current_passes | LC_ALL=C sort >"$scratch/saved"
	install -D -m 644 "$scratch/saved" "$saved"
	echo "passes saved in $saved: $(wc -l <"$saved")"
}

load_passes() {
	local folder key text bad

	[[ -e $saved ]] || die "there is no $saved"
	if bad=$(grep -m 1 -anvxE "$SAVED_LINE" "$saved"); then
		die "line ${bad%%:*} of $saved is not a pass; nothing was loaded"
	fi
	while read -r folder key text; do
		record_pass "$passes/$folder/$key.pass" "$text"
	done <"$saved"
	echo "passes loaded from $saved: $(wc -l <"$saved")"
}
