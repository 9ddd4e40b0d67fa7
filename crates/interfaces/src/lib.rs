//! What `debugcaps run` can collect. The collector's exports, `--collect`, the program's variables and
//! the hints all follow from [`ALL`]. Its API is not promised.
//!
//! To add an interface, give it a row here and a file in the collector.

pub mod compilers;
pub mod libraries;
pub mod python;

/// The tool sets this to what `--collect` chose, as a comma list.
pub const CHOICE: &str = "DCAPS_COLLECT";
/// Set if `--collect` names `roctx`. The collector then stands in for that library where it is missing.
pub const STAND_IN: &str = "DCAPS_STAND_IN";
/// The tool's abstract socket, to which a process that recorded nothing sends the names of the
/// interfaces whose libraries it has loaded.
pub const HINTS: &str = "DCAPS_HINTS";
/// The path that `--cupti` gives.
pub const CUPTI: &str = "DCAPS_CUPTI";
/// With a variable's name after it, this holds a copy of that [`Way::Listed`].
pub const COPY_OF: &str = "DCAPS_COPY_OF_";
/// What the collector exports whatever is collected.
pub const COMMON_EXPORTS: [&str; 7] =
    ["dlopen", "dlsym", "dladdr", "dladdr1", "_exit", "_Exit", "__gmon_start__"];

/// One row of the table.
pub struct Row {
    /// Its word in `--collect`.
    pub name: &'static str,
    /// Its line in `--help`.
    pub summary: &'static str,
    /// When it is collected.
    pub chosen: Chosen,
    /// How the program comes to call the collector.
    pub ways: &'static [Way],
    /// The collector's symbols for it. A vendor's own function is never one: a program would take that
    /// for the vendor's library.
    pub exports: &'static [&'static str],
    /// How the file names of its libraries begin.
    pub libraries: &'static [&'static str],
    /// What a program that has loaded one of those is said to have loaded.
    pub product: &'static str,
    /// What to check if it was loaded and collected, and gave nothing.
    pub if_silent: &'static str,
}

/// When an interface is collected without being named.
#[derive(Clone, Copy, PartialEq)]
pub enum Chosen {
    /// With no `--collect`, and with `all`.
    ByDefault,
    /// With `all`.
    WithAll,
    /// Never.
    ByName,
}

/// How a program comes to call the collector.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// By `LD_PRELOAD`.
    Preloaded,
    /// By a variable that names one library. If it names another profiler, that one keeps it.
    Yielding(&'static str),
    /// By a variable that holds a colon list.
    Listed(&'static str),
}

macro_rules! interfaces {
    ($($variant:ident => $row:expr,)+) => {
        /// A row of the table, by name.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(missing_docs, reason = "each has its row")]
        pub enum Interface { $($variant),+ }

        /// Every interface.
        pub const ALL: &[Interface] = &[$(Interface::$variant),+];

        impl Interface {
            /// All that is known of it.
            pub const fn row(self) -> &'static Row {
                match self { $(Self::$variant => &$row),+ }
            }
        }
    };
}

interfaces! {
    Roctx => Row {
        name: "roctx",
        summary: "AMD's markers. Named here, they are collected even where their library is missing",
        chosen: Chosen::ByDefault,
        ways: &[Way::Preloaded],
        exports: &[],
        libraries: &["libamdhip64", "libroctx", "librocprofiler-sdk-roctx"],
        product: "ROCm",
        if_silent: "switch its markers on, as by HIPBLASLT_ENABLE_MARKER=1. HIP's calls and kernels are \
                    not collected: record those with rocprofv3, whose JSON `debugcaps report` reads",
    },
    Nvtx => Row {
        name: "nvtx",
        summary: "NVIDIA's markers",
        chosen: Chosen::ByDefault,
        ways: &[Way::Yielding("NVTX_INJECTION64_PATH")],
        exports: &["InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension"],
        libraries: &["libnvToolsExt", "libnvtx"],
        product: "NVTX",
        if_silent: "check that it marks ranges, and that NVTX_DISABLE is unset",
    },
    Itt => Row {
        name: "itt",
        summary: "Intel's markers, as in OpenVINO and oneDNN",
        chosen: Chosen::ByDefault,
        ways: &[Way::Yielding("INTEL_LIBITTNOTIFY64")],
        exports: &["__itt_api_init"],
        libraries: &["libopenvino", "libdnnl"],
        product: "OpenVINO or oneDNN",
        if_silent: "check that it runs a model, and that the library was built with ITT",
    },
    Sparselt => Row {
        name: "sparselt",
        summary: "Calls of hipSPARSELt and cuSPARSELt",
        chosen: Chosen::ByDefault,
        ways: &[Way::Preloaded],
        exports: &[],
        libraries: &["libhipsparselt", "libcusparseLt"],
        product: "SPARSELt",
        if_silent: "it made no call of it",
    },
    L0 => Row {
        name: "l0",
        summary: "Level Zero calls and leaks, or what DEBUGCAPS_L0 says",
        chosen: Chosen::WithAll,
        ways: &[Way::Preloaded],
        exports: &[],
        libraries: &["libze_loader"],
        product: "Level Zero",
        if_silent: "check that DEBUGCAPS_L0 is unset or has trace",
    },
    OpenCl => Row {
        name: "opencl",
        summary: "OpenCL's calls, kernels and copies",
        chosen: Chosen::WithAll,
        ways: &[Way::Listed("OPENCL_LAYERS")],
        exports: &["clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties"],
        libraries: &["libOpenCL"],
        product: "OpenCL",
        if_silent: "check that its loader has layers, as Khronos's does and ocl-icd from 2.3.0",
    },
    Cuda => Row {
        name: "cuda",
        summary: "CUDA's launches, kernels and copies, through CUPTI. This has not been run on a GPU",
        chosen: Chosen::ByName,
        ways: &[Way::Yielding("CUDA_INJECTION64_PATH"), Way::Preloaded],
        exports: &["InitializeInjection"],
        libraries: &["libcuda.so", "libcudart"],
        product: "CUDA",
        if_silent: "check that it finds a GPU and launches work there",
    },
    Python => Row {
        name: "python",
        summary: "Python's stacks, read from outside the program",
        chosen: Chosen::ByDefault,
        ways: &[],
        exports: &[],
        libraries: &[],
        product: "Python",
        if_silent: "it ended before its stacks were first read",
    },
    Torch => Row {
        name: "torch",
        summary: "PyTorch's steps, modules, loader, collectives and compiles",
        chosen: Chosen::WithAll,
        ways: &[],
        exports: &["debugcaps_python_*"],
        libraries: &["libtorch_python"],
        product: "PyTorch",
        if_silent: "check that it calls a module, and that Python keeps our PYTHONPATH: \
                    -I, -E and -S ignore it",
    },
    Triton => Row {
        name: "triton",
        summary: "Each config that Triton's autotuner tries. This has not been run on a GPU",
        chosen: Chosen::WithAll,
        ways: &[],
        exports: &[],
        libraries: &["libtriton"],
        product: "Triton",
        if_silent: "check that a kernel has @triton.autotune with several configs, that no result \
                    is cached on disk, and that Python keeps our PYTHONPATH: -I, -E and -S ignore it",
    },
}

impl Interface {
    /// The one with that word.
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().copied().find(|it| it.row().name.eq_ignore_ascii_case(name))
    }

    /// Those whose libraries are in the text of a process's `/proc/PID/maps`.
    pub fn loaded_in(maps: &str) -> impl Iterator<Item = Self> {
        let files = || maps.lines().filter_map(|line| line.rsplit_once('/')).map(|(_, file)| file);
        let is_loaded = move |library: &&str| files().any(|file| file.starts_with(library));
        ALL.iter().copied().filter(move |it| it.row().libraries.iter().any(is_loaded))
    }
}
