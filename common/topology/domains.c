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
            return cpu->numa_node == domain->survey->topology->nodes[domain->index].number;
        case 'K':
            return cpu->kind == domain->index;
        case 'G':
            return cpu_list_has(domain->survey->gpus[domain->index], cpu->number);
        default:
            return true;
    }
}

static bool is_allowed_member(const hwtally_cpu *cpu, const void *argument) {
    return cpu->allowed && is_member(cpu, argument);
}

static bool add_domain(struct survey *survey, char letter, int index) {
    const struct membership membership = {survey, letter, index};
    hwtally_domain *domain = &survey->topology->domains[survey->topology->domain_count++];
    domain->name = letter == 'N' ? "N" : survey_copy(survey, phrase_of("%c%d", letter, index).text);
    return domain->name != NULL && survey_select(survey, is_member, &membership, &domain->online) &&
           survey_select(survey, is_allowed_member, &membership, &domain->allowed);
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
        for (size_t index = 0; index < families[i].count; ++index) {
            if (!add_domain(survey, families[i].letter, (int)index)) return false;
        }
    }
    return true;
}
