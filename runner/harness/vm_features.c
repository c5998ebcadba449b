// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/vm_features.h"

#include "runner/harness/record.h"
#include "runner/vmm/vm.h"

const char *const vm_feature_names[] = { "dirty_ring", "nested", "mte",
					 "nested_small", NULL };

void record_vm_features(uint64_t features)
{
	for_each_choice(index, features)
		record_text(vm_feature_names[index], "on");
}

const char *vm_features_lack(uint64_t features, struct memory_kind kind)
{
	if ((features & VM_MTE) && kind.store == STORE_FILE)
		return "files hold no memory tags";
	return NULL;
}
