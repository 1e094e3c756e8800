#include "client/cli/measure/symbols/object_file.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "client/cli/measure/symbols/libdw.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

// Every process has the same.
Descriptor copy_of_vdso() {
    const auto *header = reinterpret_cast<const Elf64_Ehdr *>(
        getauxval(AT_SYSINFO_EHDR));  // NOLINT(performance-no-int-to-ptr)
    if (header == nullptr) return {};
    Descriptor copy(memfd_create("vdso", MFD_CLOEXEC));
    const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
    return std::cmp_equal(write(copy.get(), header, size), size) ? std::move(copy) : Descriptor();
}

// A file that is made anew often gets the old one's number, but not its generation. overlayfs may add high
// bits.
bool has_inode(int file, const struct stat &status, const MappedFile &mapped) {
    long generation = 0;
    return static_cast<std::uint32_t>(status.st_ino) == static_cast<std::uint32_t>(mapped.inode) &&
           (mapped.generation == 0 || ioctl(file, FS_IOC_GETVERSION, &generation) != 0 ||
            static_cast<std::uint32_t>(generation) == mapped.generation);
}

Descriptor open_mapped(const MappedFile &mapped, pid_t pid) {
    static const std::time_t first_call = std::time(nullptr);
    if (mapped.path == "[vdso]") return copy_of_vdso();
    // The second is for a program in a container, and the third for one that has been removed.
    for (const std::string &path :
         {mapped.path, formatted("/proc/{}/root{}", pid, mapped.path), formatted("/proc/{}/exe", pid)}) {
        Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        struct stat status {};
        if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
        // Stacked file systems show other inodes than those that are mapped.
        const bool is_old_in_its_root = path.size() > mapped.path.size() && path.ends_with(mapped.path) &&
                                        status.st_ctime < first_call - 1;
        if (has_inode(file.get(), status, mapped) || is_old_in_its_root) return file;
    }
    return {};
}

}  // namespace

std::shared_ptr<ObjectFile> ObjectFile::of(const MappedFile &file, pid_t pid) {
    static std::map<MappedFile, std::weak_ptr<ObjectFile>> known;
    auto object = known[file].lock();
    if (!object || (object->file_ && !object->is_intact()))
        known[file] = object = std::make_shared<ObjectFile>(file, pid);
    return object;
}

ObjectFile::ObjectFile(const MappedFile &file, pid_t pid) : path_(file.path), file_(open_mapped(file, pid)) {
    fstat(file_.get(), &opened_);
}

ObjectFile::~ObjectFile() {
    if (session_ != nullptr) DW(dwfl_end)(session_);
}

bool ObjectFile::is_intact() const {
    struct stat now {};
    return fstat(file_.get(), &now) == 0 && now.st_size == opened_.st_size &&
           now.st_mtim.tv_sec == opened_.st_mtim.tv_sec && now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec;
}

void ObjectFile::load() {
    static const Dwfl_Callbacks callbacks{.find_debuginfo = DW(dwfl_standard_find_debuginfo)};
    unsetenv("DEBUGINFOD_URLS");  // or elfutils would wait for downloads, and tell a server what was run
    session_ = DW(dwfl_begin)(&callbacks);
    Descriptor own(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
    if (session_ == nullptr || !own) return;
    module_ = DW(dwfl_report_elf)(session_, path_.c_str(), path_.c_str(), own.get(), 0, true);
    DW(dwfl_report_end)(session_, nullptr, nullptr);
    if (module_ == nullptr) return;
    own.release();
    Dwarf_Addr bias = 0;
    Elf *file = DW(dwfl_module_getelf)(module_, &bias);
    GElf_Phdr segment{};
    for (int i = 0; DW(gelf_getphdr)(file, i, &segment) != nullptr; ++i) {
        if (segment.p_type == PT_LOAD)
            segments_.push_back({segment.p_offset, segment.p_filesz, segment.p_vaddr + bias});
    }
}

// elfutils maps the file, and reading what has been cut off it since would be fatal.
std::optional<std::uint64_t> ObjectFile::address_of(std::uint64_t offset) {
    if (!is_intact()) return std::nullopt;
    if (session_ == nullptr) load();
    for (const Segment &segment : segments_) {
        if (offset - segment.offset < segment.size) return offset - segment.offset + segment.address;
    }
    return std::nullopt;
}

const SymbolTable::Symbol *ObjectFile::function_at(std::uint64_t offset) {
    const auto address = address_of(offset);
    if (address && !symbols_) symbols_ = std::make_unique<SymbolTable>(module_);
    return address ? symbols_->function_at(*address) : nullptr;
}

const FrameRule &ObjectFile::frame_rule_at(std::uint64_t offset) {
    const auto [rule, is_new] = rules_.try_emplace(offset);
    if (const auto address = is_new ? address_of(offset) : std::nullopt)
        rule->second = FrameRule::at(module_, *address);
    return rule->second;
}

SourceLine ObjectFile::line_at(std::uint64_t address) const {
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = DW(dwfl_module_addrdie)(module_, address, &bias);
    // Clang writes no index of its units' addresses.
    if (unit == nullptr || DW(dwarf_haspc)(unit, address - bias) != 1) {
        unit = DW(dwfl_module_nextcu)(module_, nullptr, &bias);
        while (unit != nullptr && DW(dwarf_haspc)(unit, address - bias) != 1)
            unit = DW(dwfl_module_nextcu)(module_, unit, &bias);
    }
    Dwarf_Line *line = unit == nullptr ? nullptr : DW(dwarf_getsrc_die)(unit, address - bias);
    const char *file = line == nullptr ? nullptr : DW(dwarf_linesrc)(line, nullptr, nullptr);
    int number = 0;
    return file != nullptr && DW(dwarf_lineno)(line, &number) == 0 && number > 0 ? SourceLine{file, number}
                                                                                 : SourceLine();
}

SourceLine ObjectFile::busiest_line(const SymbolTable::Symbol &function,
                                    const std::vector<std::pair<std::uint64_t, std::uint64_t>> &offsets) {
    const SourceLine first = is_intact() ? line_at(function.start) : SourceLine();
    if (first.file.empty()) return {};
    std::map<SourceLine, std::uint64_t> weights{{first, 0}};
    for (const auto &[offset, weight] : offsets) {
        const SourceLine line = line_at(address_of(offset).value_or(0));
        // The rest was inlined, and a line of some library's header would not show the way.
        if (line.file == first.file) weights[line] += weight;
    }
    return std::ranges::max_element(weights, {}, [](const auto &entry) { return entry.second; })->first;
}

}  // namespace hwtally::cli
