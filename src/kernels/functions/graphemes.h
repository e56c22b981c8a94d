/* Extended grapheme clusters, by the rules of Unicode's annex 29. */
#pragma once

#include "kernels/functions/text_case.h"

/* What the characters of a cluster so far allow the next one. */
typedef struct {
    u32 last;         /* properties */
    bool has_picture; /* it ends in a pictograph, and then only extenders or one joiner */
    bool may_conjoin; /* it ends in a linker, and then only what a conjunct allows */
    bool has_consonant;
    bool has_odd_flag;
} hr_cluster;

HR_FN bool hr_joins_syllable(u32 before, u32 kind) {
    if (before == HR_GRAPHEME_L) return kind >= HR_GRAPHEME_L && kind != HR_GRAPHEME_T;
    if (before == HR_GRAPHEME_LV || before == HR_GRAPHEME_V) return kind == HR_GRAPHEME_V || kind == HR_GRAPHEME_T;
    return (before == HR_GRAPHEME_LVT || before == HR_GRAPHEME_T) && kind == HR_GRAPHEME_T;
}

HR_FN bool hr_joins_cluster(hr_cluster cluster, u32 properties) {
    u32 before = cluster.last & HR_GRAPHEME_KIND, kind = properties & HR_GRAPHEME_KIND;
    if (before == HR_GRAPHEME_CONTROL || kind == HR_GRAPHEME_CONTROL) return false;
    if (kind == HR_GRAPHEME_EXTEND || kind == HR_GRAPHEME_JOINER || kind == HR_GRAPHEME_MARK) return true;
    return before == HR_GRAPHEME_PREPEND || hr_joins_syllable(before, kind) ||
           (kind == HR_GRAPHEME_CONSONANT && cluster.may_conjoin) ||
           (kind == HR_GRAPHEME_PICTURE && before == HR_GRAPHEME_JOINER && cluster.has_picture) ||
           (kind == HR_GRAPHEME_FLAG && cluster.has_odd_flag);
}

HR_FN hr_cluster hr_cluster_with(hr_cluster cluster, u32 properties) {
    u32 kind = properties & HR_GRAPHEME_KIND;
    bool is_linker = (properties & HR_GRAPHEME_LINKS) != 0, is_between = (properties & HR_GRAPHEME_IN_CONJUNCT) != 0;
    bool extends = (cluster.last & HR_GRAPHEME_KIND) != HR_GRAPHEME_JOINER &&
                   (kind == HR_GRAPHEME_EXTEND || kind == HR_GRAPHEME_JOINER);
    cluster.has_picture = kind == HR_GRAPHEME_PICTURE || (cluster.has_picture && extends);
    cluster.may_conjoin = is_linker ? cluster.has_consonant : cluster.may_conjoin && is_between;
    cluster.has_consonant = kind == HR_GRAPHEME_CONSONANT || (cluster.has_consonant && (is_linker || is_between));
    cluster.has_odd_flag = kind == HR_GRAPHEME_FLAG && !cluster.has_odd_flag;
    cluster.last = properties;
    return cluster;
}

HR_FN u32 hr_end_of_cluster(str text, u32 start, str graphemes) {
    u32 end = start + 1;
    if (end < text.size && text.bytes[start] == '\r' && text.bytes[end] == '\n') return end + 1;
    if (text.bytes[start] < 0x80 && (end == text.size || text.bytes[end] < 0x80)) return end;
    hr_cluster cluster = {0};
    for (u32 at = end = start; at < text.size; end = at) {
        u32 properties = hr_char_properties(graphemes, hr_next_char(text, &at));
        if (end > start && !hr_joins_cluster(cluster, properties)) break;
        cluster = hr_cluster_with(cluster, properties);
    }
    return end;
}

HR_SLOW_FN str hr_reverse_clusters(const hr_launch_state *launch, str text, str graphemes) {
    u8 *bytes = hr_scratch(launch, text.size);
    for (u32 start = 0, end; bytes && start < text.size; start = end) {
        end = hr_end_of_cluster(text, start, graphemes);
        for (u32 at = start; at < end; at++) bytes[text.size - end + at - start] = text.bytes[at];
    }
    return hr_str(bytes ? bytes : text.bytes, bytes ? text.size : 0);
}
