//! What each function does to the objects that are tracked.

use super::api::Param;

/// The functions that make and release one family of handles.
#[derive(PartialEq)]
pub(super) struct Family {
    /// The function, the parameter that gets the handle, and the kind of object.
    pub(super) makers: &'static [(&'static str, usize, &'static str)],
    /// The function, and the parameter that has the handle.
    pub(super) releasers: &'static [(&'static str, usize)],
    /// A function that we cannot decode, with this and a verb in its name, makes these too.
    pub(super) noun: &'static str,
}

macro_rules! families {
    ($($noun:literal: $($maker:ident $made:literal $kind:literal),+ => $($releaser:ident $released:literal),+;)+) => {
        [$(Family {
            makers: &[$((stringify!($maker), $made, $kind)),+],
            releasers: &[$((stringify!($releaser), $released)),+],
            noun: $noun,
        }),+]
    };
}

/// A name belongs to the first family whose noun it has.
pub(super) static FAMILIES: [Family; 19] = families! {
    "CommandList": zeCommandListCreate 3 "command list", zeCommandListCreateImmediate 3 "command list",
        zeCommandListCreateCloneExp 1 "command list"        => zeCommandListDestroy 0;
    "CommandQueue": zeCommandQueueCreate 3 "command queue" => zeCommandQueueDestroy 0;
    "Context": zeContextCreate 2 "context", zeContextCreateEx 4 "context" => zeContextDestroy 0;
    "EventPool": zeEventPoolCreate 4 "event pool", zeEventPoolOpenIpcHandle 2 "event pool"
        => zeEventPoolDestroy 0, zeEventPoolCloseIpcHandle 0;
    "Event": zeEventCreate 2 "event", zeEventCounterBasedCreate 3 "event",
        zeEventCounterBasedOpenIpcHandle 2 "event" => zeEventDestroy 0, zeEventCounterBasedCloseIpcHandle 0;
    "Fence": zeFenceCreate 2 "fence" => zeFenceDestroy 0;
    "Image": zeImageCreate 3 "image", zeImageViewCreateExp 4 "image", zeImageViewCreateExt 4 "image"
        => zeImageDestroy 0;
    "Kernel": zeKernelCreate 2 "kernel" => zeKernelDestroy 0;
    "Module": zeModuleCreate 3 "module" => zeModuleDestroy 0;
    "Sampler": zeSamplerCreate 3 "sampler" => zeSamplerDestroy 0;
    "PhysicalMem": zePhysicalMemCreate 3 "physical memory" => zePhysicalMemDestroy 1;
    "VirtualMem": zeVirtualMemReserve 3 "address range" => zeVirtualMemFree 1;
    "MemOpenIpc": zeMemOpenIpcHandle 4 "IPC memory" => zeMemCloseIpcHandle 1;
    "Mem": zeMemAllocDevice 5 "device memory", zeMemAllocHost 4 "host memory",
        zeMemAllocShared 6 "shared memory" => zeMemFree 1, zeMemFreeExt 2;
    "BuildLog": zeModuleCreate 4 "build log", zeModuleDynamicLink 2 "build log",
        zeModuleInspectLinkageExt 3 "build log" => zeModuleBuildLogDestroy 0;
    "ExecutableGraph": zeGraphInstantiateExt 2 "executable graph" => zeExecutableGraphDestroyExt 0;
    "Graph": zeGraphCreateExt 2 "graph" => zeGraphDestroyExt 0;
    "RTASBuilder": zeRTASBuilderCreateExp 2 "RTAS builder", zeRTASBuilderCreateExt 2 "RTAS builder"
        => zeRTASBuilderDestroyExp 0, zeRTASBuilderDestroyExt 0;
    "RTASParallel": zeRTASParallelOperationCreateExp 1 "RTAS operation", zeRTASParallelOperationCreateExt 1 "RTAS operation"
        => zeRTASParallelOperationDestroyExp 0, zeRTASParallelOperationDestroyExt 0;
};

/// What a function does to the ledger. A number first is a place in [`FAMILIES`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    None,
    Makes,
    Releases(usize, usize),
    /// Makes handles that we cannot see.
    MakesUnseen,
    /// Hands out a function that the layer does not trace.
    FindsExtension,
}

impl Role {
    pub(super) fn of(name: &str, params: &[Param]) -> Self {
        let releases = FAMILIES.iter().enumerate().find_map(|(family, it)| {
            it.releasers.iter().find(|it| it.0 == name).map(|it| Self::Releases(family, it.1))
        });
        match name {
            "zeDriverGetExtensionFunctionAddress" => Self::FindsExtension,
            // It gives a new graph, or the one that the capture was begun into.
            "zeCommandListEndGraphCaptureExt" => Self::MakesUnseen,
            _ if params.is_empty() && is_a_maker(name) => Self::MakesUnseen,
            _ if products(name).next().is_some() => Self::Makes,
            _ => releases.unwrap_or(Self::None),
        }
    }
}

/// The family, parameter and kind of each thing that a function makes.
pub(super) fn products(name: &str) -> impl Iterator<Item = (usize, usize, &'static str)> {
    FAMILIES.iter().enumerate().flat_map(move |(family, it)| {
        it.makers.iter().filter(move |it| it.0 == name).map(move |it| (family, it.1, it.2))
    })
}

pub(super) fn is_a_maker(name: &str) -> bool {
    ["Create", "Open", "MemAlloc", "Instantiate"].iter().any(|verb| name.contains(verb))
}
