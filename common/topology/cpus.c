/* Where each CPU sits, of which kind it is, and what it is called. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/cpu_list.h"
#include "common/topology/survey.h"

static hwloc_obj_t enclosing(hwloc_obj_t object, hwloc_obj_type_t type, hwloc_obj_t otherwise) {
    for (hwloc_obj_t above = object->parent; above != NULL; above = above->parent) {
        if (above->type == type) return above;
    }
    return otherwise;
}

static hwloc_obj_t last_level_cache(hwloc_obj_t object) {
    hwloc_obj_t last = NULL;
    for (; object != NULL; object = object->parent) {
        if (object->type >= HWLOC_OBJ_L1CACHE && object->type <= HWLOC_OBJ_L5CACHE) last = object;
    }
    return last;
}

/* Numbers the objects that a walk over the CPUs passes through. */
struct numbering {
    hwloc_obj_t current;
    size_t count;
};

static int index_of(struct numbering *numbering, hwloc_obj_t object) {
    if (object == NULL) return -1;
    numbering->count += object != numbering->current;
    numbering->current = object;
    return (int)numbering->count - 1;
}

static bool index_by_number(struct survey *survey) {
    struct hwtally_topology *topology = survey->topology;
    topology->cpu_by_number = survey_allocate(survey, topology->cpu_number_end, sizeof(const hwtally_cpu *));
    if (topology->cpu_by_number == NULL) return false;
    for (size_t i = 0; i < topology->machine.threads; ++i) {
        topology->cpu_by_number[topology->cpus[i].number] = &topology->cpus[i];
    }
    return true;
}

bool survey_cpus(struct survey *survey) {
    struct hwtally_topology *topology = survey->topology;
    topology->machine.threads = count_objects(survey, HWLOC_OBJ_PU);
    hwtally_cpu *cpu = topology->cpus = survey_allocate(survey, topology->machine.threads, sizeof *cpu);
    if (cpu == NULL) return false;

    hwloc_obj_t root = first_object(survey, HWLOC_OBJ_MACHINE);
    struct numbering cores = {0}, dies = {0}, sockets = {0}, caches = {0};
    for (hwloc_obj_t unit = first_object(survey, HWLOC_OBJ_PU); unit != NULL;
         unit = unit->next_cousin, ++cpu) {
        hwloc_obj_t socket = enclosing(unit, HWLOC_OBJ_PACKAGE, root);
        hwloc_obj_t core = enclosing(unit, HWLOC_OBJ_CORE, unit);
        cpu->number = (int)unit->os_index;
        cpu->thread = cores.count > 0 && core == cores.current ? cpu[-1].thread + 1 : 0;
        cpu->core = index_of(&cores, core);
        cpu->die = index_of(&dies, enclosing(unit, HWLOC_OBJ_DIE, socket));
        cpu->socket = index_of(&sockets, socket);
        cpu->last_level_cache = index_of(&caches, last_level_cache(unit));
        cpu->core_id = core == unit ? -1 : (int)core->os_index;
        cpu->socket_id = socket == root ? -1 : (int)socket->os_index;
        if (unit->os_index >= topology->cpu_number_end) topology->cpu_number_end = unit->os_index + 1;
    }
    topology->machine.cores = cores.count;
    topology->machine.dies = dies.count;
    topology->machine.sockets = sockets.count;
    return index_by_number(survey);
}

/* Like "2.30"; strtod() would follow the caller's locale. */
static double read_decimal(const char *text) {
    if (text == NULL) return 0;
    const int whole = read_number(&text);
    double digits = whole, scale = 1;
    for (text += *text == '.'; *text >= '0' && *text <= '9'; ++text) {
        digits = 10 * digits + (*text - '0');
        scale *= 10;
    }
    return whole < 0 ? 0 : digits / scale;
}

static bool is_of_kind(const hwtally_cpu *cpu, const void *kind) {
    return cpu->kind == *(const int *)kind;
}

/* What hwloc tells of a kind of core; 0 or empty where it does not know. */
struct traits {
    const char *core_type; /* such as "IntelAtom" */
    double base_mhz;
    double max_mhz;
    double capacity; /* the scheduler's measure of its speed */
};

static bool is_within(double share, double one, double other) {
    return one >= (1 - share) * other && other >= (1 - share) * one;
}

/* To hwloc, the few cores that boost a little higher than their equals are a kind of their own. */
static bool are_alike(const struct traits *one, const struct traits *other) {
    if (strcmp(one->core_type, other->core_type) != 0) return false;
    if (one->base_mhz != 0 && one->base_mhz == other->base_mhz)
        return is_within(0.15, one->max_mhz, other->max_mhz) &&
               is_within(0.15, one->capacity, other->capacity);
    /* Large and small Arm cores may have one clock, so only the capacity can tell that two are alike. */
    return one->capacity != 0 && is_within(0.05, one->capacity, other->capacity) &&
           is_within(0.05, one->max_mhz, other->max_mhz) && is_within(0.05, one->base_mhz, other->base_mhz);
}

/* known has the traits of the fastest cores of each kind so far. */
static void add_kind(struct survey *survey, unsigned hwloc_kind, hwloc_bitmap_t members,
                     struct traits *known) {
    struct hwtally_topology *topology = survey->topology;
    struct hwloc_info_s *infos = NULL;
    unsigned count = 0;
    if (hwloc.cpukinds_get_info(survey->tree, hwloc_kind, members, NULL, &count, &infos, 0) != 0) return;
    const char *core_type = find_info(infos, count, "CoreType");
    const struct traits traits = {core_type != NULL ? core_type : "",
                                  read_decimal(find_info(infos, count, "FrequencyBaseMHz")),
                                  read_decimal(find_info(infos, count, "FrequencyMaxMHz")),
                                  read_decimal(find_info(infos, count, "LinuxCapacity"))};
    size_t index = 0;
    while (index < topology->kind_count && !are_alike(&known[index], &traits)) ++index;
    if (index == topology->kind_count) known[topology->kind_count++] = traits;
    topology->kinds[index].base_mhz = known[index].base_mhz;
    if (traits.max_mhz > topology->kinds[index].max_mhz) topology->kinds[index].max_mhz = traits.max_mhz;
    for (size_t i = 0; i < topology->machine.threads; ++i) {
        if (is_in_bitmap(&topology->cpus[i], members)) topology->cpus[i].kind = (int)index;
    }
}

bool survey_kinds(struct survey *survey) {
    struct hwtally_topology *topology = survey->topology;
    const int known = hwloc.cpukinds_get_nr == NULL ? 0 : hwloc.cpukinds_get_nr(survey->tree, 0);
    topology->kinds = survey_allocate(survey, (size_t)known + 1, sizeof *topology->kinds);
    struct traits *traits = survey_allocate(survey, (size_t)known + 1, sizeof *traits);
    hwloc_bitmap_t members = topology->kinds != NULL && traits != NULL ? hwloc.bitmap_alloc() : NULL;
    if (members == NULL) return false;
    for (size_t i = 0; i < topology->machine.threads; ++i) topology->cpus[i].kind = -1;
    for (int kind = known - 1; kind >= 0; --kind) add_kind(survey, (unsigned)kind, members, traits);
    hwloc.bitmap_free(members);

    const size_t unknown_kind = topology->kind_count;
    for (size_t i = 0; i < topology->machine.threads; ++i) {
        if (topology->cpus[i].kind >= 0) continue;
        topology->cpus[i].kind = (int)unknown_kind;
        topology->kind_count = unknown_kind + 1;
    }
    for (int kind = 0; (size_t)kind < topology->kind_count; ++kind) {
        if (!survey_select(survey, is_of_kind, &kind, &topology->kinds[kind].cpus)) return false;
    }
    return true;
}

static double mhz_in_name(const char *name) {
    const char *number = name != NULL ? strstr(name, "GHz") : NULL;
    if (number == NULL) return 0;
    while (number > name && strchr("0123456789.", number[-1]) != NULL) --number;
    return (double)(long long)(1000 * read_decimal(number) + 0.5);
}

static double current_mhz(void) {
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file == NULL) return 0;
    double mhz = 0;
    char line[256];
    while (mhz == 0 && fgets(line, sizeof line, file) != NULL && line[0] != '\n') {
        if (strncmp(line, "cpu MHz", 7) == 0) mhz = read_decimal(strpbrk(line, "0123456789"));
    }
    fclose(file);
    return mhz;
}

static void offer_clock(hwtally_machine *machine, double mhz, const char *source) {
    if (machine->clock_source != NULL || mhz <= 0) return;
    machine->clock_mhz = mhz;
    machine->clock_source = source;
}

bool survey_name_and_clock(struct survey *survey) {
    hwtally_machine *machine = &survey->topology->machine;
    const char *name = NULL;
    for (hwloc_obj_t object = first_object(survey, HWLOC_OBJ_PU); object != NULL && name == NULL;
         object = object->parent) {
        name = find_info(object->infos, object->infos_count, "CPUModel");
    }
    offer_clock(machine, survey->topology->kinds[0].base_mhz, "base");
    offer_clock(machine, mhz_in_name(name), "model name");
    offer_clock(machine, survey->topology->kinds[0].max_mhz, "maximum");
    if (machine->clock_source == NULL && survey->is_this_machine)
        offer_clock(machine, current_mhz(), "current");
    if (name == NULL) return true;

    struct phrase tidy = phrase_of("%s", name + strspn(name, " "));
    for (size_t end = strlen(tidy.text); end > 0 && tidy.text[end - 1] == ' '; --end)
        tidy.text[end - 1] = '\0';
    machine->cpu_name = survey_copy(survey, tidy.text);
    return machine->cpu_name != NULL;
}
