#include "codegen/interpret.h"

#include "base/numbers.h"
#include "kernels/interpreter/interpreter_abi.h"
#include "kernels/operators/group_abi.h"

#include <stdlib.h>
#include <string.h>

/* Registers that shared memory cannot hold take device memory for each block, so fewer blocks run. */
static int64_t place_registers(hr_scope *scope, hr_interpreter_args *args, int64_t blocks) {
    const hr_device_facts *device = hr_backend_facts(scope->run->backend);
    int64_t bytes = HR_REGISTER_WORDS((int64_t)args->register_count, device->block_threads) * (int64_t)sizeof(u64);
    if (bytes + (args->has_cache ? sizeof(hr_group_cache) : 0) <= HR_INTERPRETER_SHARED_WORDS * sizeof(u64))
        return blocks;
    blocks = hr_min(blocks, hr_clamp(scope->run->chunk_bytes / bytes, 1, device->resident_blocks));
    args->far_registers = hr_scope_scratch(scope, blocks * bytes);
    return blocks;
}

void hr_launch_interpreter(hr_scope *scope, const hr_generated *generated, const hr_launch_head *packed, size_t size,
                           int64_t blocks) {
    const hr_assembly *assembly = &generated->assembly;
    size_t parameters = (size - sizeof *packed) / sizeof(u64), program = parameters + assembly->constants.count;
    size_t total = program + (assembly->words.count + 1) / 2;
    hr_interpreter_args args = {*packed,
                                .register_count = assembly->register_count,
                                .program = (u32)program,
                                .tally_count = (u32)generated->draft.tallies.count,
                                .has_cache = generated->draft.cache_plan != NULL,
                                .cache_plan = assembly->cache_plan,
                                .cache_table = assembly->cache_table};
    bool is_inline = total <= HR_INLINE_PROGRAM_WORDS;
    u64 *words = is_inline ? args.inline_parameters : calloc(total, sizeof *words);
    if (!words) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    memcpy(words, packed + 1, parameters * sizeof *words);
    for (size_t i = 0; i < assembly->constants.count; i++) words[parameters + i] = assembly->constants.items[i];
    memcpy(words + program, assembly->words.items, assembly->words.count * sizeof(u32));
    if (!is_inline) {
        args.parameters = hr_scope_put(scope, words, (int64_t)(total * sizeof *words));
        free(words);
    }
    blocks = place_registers(scope, &args, blocks);
    hr_kernel *kernel = hr_scope_kernel(scope, assembly->is_heavy ? "hr_interpret_heavy" : "hr_interpret_light", NULL);
    hr_scope_launch(scope, kernel, blocks, &args, sizeof args);
}
