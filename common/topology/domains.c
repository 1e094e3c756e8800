#include "common/topology/cpu_list.h"
#include "common/topology/survey.h"

struct membership {
    const struct survey *survey;
    char letter;
    int index;
};

static bool is_member(const hwtally_cpu *cpu, const void *argument) {
    const struct membership *domain = argument;
    switch (domain->letter) {
        case 'S':
            return cpu->socket == domain->index;
        case 'D':
            return cpu->die == domain->index;
        case 'C':
            return cpu->last_level_cache == domain->index;
        case 'M':
            return cpu->numa_node == domain->survey->topology->numa_nodes[domain->index].number;
        case 'K':
            return cpu->kind == domain->index;
        case 'G':
            return cpu_list_has(domain->survey->gpus[domain->index], cpu->number);
        default:
            return true;
    }
}

/* In compact order, the CPUs of a socket, a die or a cache follow each other. next moves past them. */
static bool select_run(struct survey *survey, const struct membership *domain, size_t *next,
                       hwtally_cpu_list *list) {
    const hwtally_cpu *cpus = survey->topology->cpus;
    const size_t end = survey->topology->machine.threads;
    while (*next < end && !is_member(&cpus[*next], domain)) ++*next;
    const size_t first = *next;
    while (*next < end && is_member(&cpus[*next], domain)) ++*next;
    int *numbers = survey_allocate(survey, *next - first, sizeof *numbers);
    if (numbers == NULL) return false;
    for (size_t i = first; i < *next; ++i) numbers[i - first] = cpus[i].number;
    *list = (hwtally_cpu_list){numbers, *next - first};
    return true;
}

static bool select_allowed(struct survey *survey, hwtally_domain *domain) {
    int *numbers = survey_allocate(survey, domain->online.count, sizeof *numbers);
    if (numbers == NULL) return false;
    domain->allowed.cpus = numbers;
    for (size_t i = 0; i < domain->online.count; ++i) {
        const int number = domain->online.cpus[i];
        if (topology_find_cpu(survey->topology, number)->allowed) numbers[domain->allowed.count++] = number;
    }
    return true;
}

static bool add_domain(struct survey *survey, char letter, int index, size_t *next_cpu) {
    const struct membership membership = {survey, letter, index};
    hwtally_domain *domain = &survey->topology->domains[survey->topology->domain_count++];
    domain->name = letter == 'N' ? "N" : survey_copy(survey, phrase_of("%c%d", letter, index).text);
    const bool is_run = letter == 'S' || letter == 'D' || letter == 'C';
    return domain->name != NULL &&
           (is_run ? select_run(survey, &membership, next_cpu, &domain->online)
                   : survey_select(survey, is_member, &membership, &domain->online)) &&
           select_allowed(survey, domain);
}

bool survey_domains(struct survey *survey) {
    struct hwtally_topology *topology = survey->topology;
    size_t caches = 0;
    for (size_t i = 0; i < topology->machine.threads; ++i) {
        if (topology->cpus[i].last_level_cache == (int)caches) ++caches;
    }
    const struct {
        char letter;
        size_t count;
    } families[] = {{'N', 1},
                    {'S', topology->machine.sockets},
                    {'D', topology->machine.dies},
                    {'C', caches},
                    {'M', topology->machine.numa_nodes},
                    {'K', topology->kind_count},
                    {'G', survey->gpu_count}};
    enum { FAMILY_COUNT = sizeof families / sizeof families[0] };

    size_t total = 0;
    for (size_t i = 0; i < FAMILY_COUNT; ++i) total += families[i].count;
    topology->domains = survey_allocate(survey, total, sizeof *topology->domains);
    if (topology->domains == NULL) return false;
    for (size_t i = 0; i < FAMILY_COUNT; ++i) {
        for (size_t index = 0, next_cpu = 0; index < families[i].count; ++index) {
            if (!add_domain(survey, families[i].letter, (int)index, &next_cpu)) return false;
        }
    }
    return true;
}
