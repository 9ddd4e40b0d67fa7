//! A compute pipeline on lavapipe.

use debugcaps_wgpu::{DEVICE_TIME, Encoder, Timer};
use pollster::block_on;
use wgpu::{Adapter, BufferUsages, Features};

const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> out: array<u32, 64>;
    @compute @workgroup_size(64)
    fn main(@builtin(local_invocation_index) item: u32, @builtin(workgroup_id) group: vec3u) {
        var x = out[item] + item;
        for (var i = 0u; i < 2000u; i++) { x = (x ^ (x >> 7)) * 1664525u + i; }
        if group.x == 0 || x == 1 { out[item] = x; }
    }";

pub(crate) struct Lavapipe {
    pub(crate) device: wgpu::Device,
    pub(crate) timer: Timer,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    out: wgpu::Buffer,
}

impl Lavapipe {
    pub(crate) fn new(features: fn(&Adapter) -> Features) -> Self {
        let adapters =
            block_on(wgpu::Instance::default().enumerate_adapters(wgpu::Backends::VULKAN));
        let adapter = adapters.iter().find(|it| it.get_info().name.contains("llvmpipe"));
        let adapter = adapter.expect("mesa-vulkan-drivers is installed");
        let required_features = features(adapter);
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).unwrap();
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let out = buffer(&device, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: out.as_entire_binding() }],
        });
        Self { timer: Timer::new("lavapipe", &device, &queue), device, pipeline, bindings, out }
    }

    /// An encoder with a pass for each label and number of workgroups.
    pub(crate) fn encode(&self, passes: &[(&str, u32)]) -> Encoder {
        let mut encoder = self.timer.create_command_encoder(&Default::default());
        for &(label, groups) in passes {
            let pass = wgpu::ComputePassDescriptor { label: Some(label), ..Default::default() };
            let mut pass = encoder.begin_compute_pass(&pass);
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.bindings, &[]);
            pass.dispatch_workgroups(groups, 1, 1);
        }
        encoder
    }

    pub(crate) fn submit(&self, passes: &[(&str, u32)]) {
        self.timer.submit([self.encode(passes)]);
    }

    pub(crate) fn wait(&self) {
        let _wait = debugcaps::range!(DEVICE_TIME, "wait");
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    pub(crate) fn read(&self) -> Vec<u8> {
        let copy = buffer(&self.device, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.encode(&[]);
        encoder.copy_buffer_to_buffer(&self.out, 0, &copy, 0, None);
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
        self.timer.submit([encoder]);
        self.wait();
        copy.get_mapped_range(..).unwrap().to_vec()
    }
}

fn buffer(device: &wgpu::Device, usage: BufferUsages) -> wgpu::Buffer {
    let descriptor =
        wgpu::BufferDescriptor { label: None, size: 256, usage, mapped_at_creation: false };
    device.create_buffer(&descriptor)
}
