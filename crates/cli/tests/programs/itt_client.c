/* Every kind of ITT call that is collected, through Intel's static stub. */
#include <ittnotify.h>
#include <stddef.h>
#include <stdint.h>

#define S __itt_string_handle_create

int main(void) {
    /* The stub makes these two itself, before it has loaded the collector. */
    __itt_domain *early = __itt_domain_create("early");
    __itt_string_handle *outer = S("outer");
    __itt_id id = {1, 2, 3}, other = {1, 2, 4};

    __itt_task_end(early);
    __itt_task_begin(early, id, __itt_null, outer);
    __itt_thread_set_name("driver");
    __itt_domain *late = __itt_domain_create("late");
    __itt_task_begin(early, __itt_null, id, S("inner"));
    int32_t shape[] = {2, -3};
    double scale = 0.5;
    __itt_metadata_add(early, id, S("shape"), __itt_metadata_s32, 2, shape);
    __itt_metadata_add(early, __itt_null, S("scale"), __itt_metadata_double, 1, &scale);
    __itt_metadata_add(early, __itt_null, S("none"), __itt_metadata_double, 1, NULL);
    __itt_metadata_str_add(early, __itt_null, S("layout"), "nchw and more", 4);
    __itt_formatted_metadata_add(early, S("%s %d %.1f %d %d %d %llu%%"), "conv", 1, 2.5, 3, 4, 5, 6ULL);
    __itt_task_end(early);
    __itt_formatted_metadata_add(early, S("%*d"), 5, 1);
    __itt_task_end(early);

    /* These ids differ only in their last word. */
    __itt_region_begin(late, id, __itt_null, S("region"));
    __itt_task_begin_overlapped(late, other, id, S("overlapped"));
    __itt_metadata_str_add(late, id, S("model"), "resnet", 0);
    __itt_region_end(late, id);
    __itt_marker(late, __itt_null, S("marker"), __itt_scope_track);
    __itt_task_end_overlapped(late, other);
    __itt_task_end_overlapped(late, other);

    __itt_task_begin_ex(late, NULL, 99, __itt_null, __itt_null, S("timed"));
    __itt_task_begin(late, __itt_null, __itt_null, NULL);
    __itt_task_end(late);
    __itt_task_end_ex(late, NULL, 100);
    __itt_metadata_add(early, __itt_null, S("omp_metadata_loop"), __itt_metadata_s32, 2, shape);
    __itt_metadata_str_add_with_scope(late, __itt_scope_global, S("build"), "release", 0);
    return 0;
}
