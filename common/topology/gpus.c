/* The CPUs near each GPU, in the order of the PCI addresses. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/cpu_list.h"
#include "common/topology/survey.h"

/* The vendor tells a GPU from the display chip of a server's management controller. */
static bool is_gpu(unsigned long pci_class, unsigned long vendor) {
    enum { DISPLAY = 0x03, ACCELERATOR = 0x12, NVIDIA = 0x10de, AMD = 0x1002, INTEL = 0x8086 };
    if (pci_class == ACCELERATOR) return vendor == AMD;
    return pci_class == DISPLAY && (vendor == NVIDIA || vendor == AMD || vendor == INTEL);
}

static bool survey_described_gpus(struct survey *survey) {
    survey->gpus = survey_allocate(survey, count_objects(survey, HWLOC_OBJ_PCI_DEVICE), sizeof *survey->gpus);
    if (survey->gpus == NULL) return false;
    for (hwloc_obj_t device = first_object(survey, HWLOC_OBJ_PCI_DEVICE); device != NULL;
         device = device->next_cousin) {
        if (!is_gpu(device->attr->pcidev.class_id >> 8, device->attr->pcidev.vendor_id)) continue;
        hwloc_obj_t place = device;
        while (place->cpuset == NULL) place = place->parent;
        if (!survey_select(survey, is_in_bitmap, place->cpuset, &survey->gpus[survey->gpu_count++]))
            return false;
    }
    return true;
}

struct attribute {
    char text[4096];
};

static struct attribute read_attribute(const char *devices, const char *device, const char *name) {
    struct attribute attribute = {""};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", devices, device, name);
    FILE *file = fopen(path, "re");
    if (file == NULL) return attribute;
    if (fgets(attribute.text, sizeof attribute.text, file) == NULL) attribute.text[0] = '\0';
    attribute.text[strcspn(attribute.text, "\n")] = '\0';
    fclose(file);
    return attribute;
}

static bool is_in_vector(const hwtally_cpu *cpu, const void *vector) {
    return cpu_list_has(cpu_vector_list(vector), cpu->number);
}

static bool add_if_gpu(struct survey *survey, const char *devices, const char *device) {
    const unsigned long pci_class = strtoul(read_attribute(devices, device, "class").text, NULL, 16) >> 16;
    if (!is_gpu(pci_class, strtoul(read_attribute(devices, device, "vendor").text, NULL, 16))) return true;
    struct cpu_vector near = {0};
    if (cpu_vector_parse(&near, read_attribute(devices, device, "local_cpulist").text) < 0) near.count = 0;
    const bool added = survey_select(survey, is_in_vector, &near, &survey->gpus[survey->gpu_count++]);
    free(near.cpus);
    return added;
}

/* hwloc's own discovery reads the configuration space of every device, which is slow and wakes them. */
static bool survey_present_gpus(struct survey *survey, const char *root) {
    const struct phrase devices = phrase_of("%s/sys/bus/pci/devices", root);
    struct dirent **entries = NULL;
    const int count = scandir(devices.text, &entries, NULL, alphasort);
    if (count < 0) return true;
    survey->gpus = survey_allocate(survey, (size_t)count, sizeof *survey->gpus);
    bool complete = survey->gpus != NULL;
    for (int i = 0; i < count; ++i) {
        complete = complete && add_if_gpu(survey, devices.text, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return complete;
}

bool survey_gpus(struct survey *survey) {
    if (survey->sysfs_root == NULL) return survey_described_gpus(survey);
    return survey_present_gpus(survey, survey->sysfs_root);
}
