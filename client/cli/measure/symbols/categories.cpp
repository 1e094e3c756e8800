#include "client/cli/measure/symbols/categories.hpp"

#include <algorithm>

#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// How the names begin.
struct Library {
    std::optional<Category> category;
    std::string_view objects, symbols;
};

constexpr Library libraries[] = {
    {Category::mpi,
     "libmpi. libmpi_ libmpich libmpifort libmpicxx libopen-pal libopen-rte libmca_ mca_ libpmi libucp. "
     "libuct "
     "libucs. libucm. libucc libfabric libpsm libhcoll. libibverbs. libmlx libxpmem. libevent_core",
     "MPI_ PMPI_ MPID MPIR_ ompi_ opal_ mca_"},
    {Category::openmp, "libgomp libomp. libomp- libiomp libnvomp", "GOMP_ gomp_ __kmp kmp_flag"},
    {Category::blas,
     "libblas libcblas liblapack libopenblas libscipy_openblas libmkl_ libblis libflexiblas libflame "
     "libarmpl "
     "libsci_ libatlas libsatlas libtatlas libnvpl_",
     "cblas_ mkl_blas_ mkl_lapack_ bli_ blas_thread_server sgemm_ dgemm_ cgemm_ zgemm_ sgemv_ dgemv_ cgemv_ "
     "zgemv_"},
    {std::nullopt,
     "libc. libc- libm. libm- libmvec libpthread librt libdl libgcc_s. libstdc++. ld-linux ld- [vdso]", ""},
};

bool begins_as_one_of(std::string_view name, std::string_view beginnings) {
    return std::ranges::any_of(words(beginnings),
                               [&](auto beginning) { return name.starts_with(beginning); });
}

}  // namespace

std::optional<Category> category_of(std::string_view object, std::string_view symbol) {
    const bool is_library = contains(object, ".so") || object.starts_with('[');
    for (const Library &library : libraries) {
        if (is_library && begins_as_one_of(object, library.objects)) return library.category;
    }
    for (const Library &library : libraries) {
        if (begins_as_one_of(symbol, library.symbols)) return library.category;
    }
    return Category::program;
}

}  // namespace hwtally::cli
