//! Submits a small and a large compute pass three times, and waits once.
//!
//! `DEBUGCAPS_WGPU=1 cargo run -p debugcaps-wgpu --features record --example passes`

use debugcaps_wgpu::{DEVICE_TIME, Timer};

const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        x[id.x] = sqrt(2 * x[id.x] + 7);
    }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let required_features = debugcaps_wgpu::features(&adapter);
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let timer = Timer::new(&adapter.get_info().name, &device, &queue);
    let (pipeline, bindings) = pipeline(&device);

    for _ in 0..3 {
        let mut encoder = timer.create_command_encoder(&Default::default());
        for (label, groups) in [("small", 1024), ("large", 16384)] {
            let pass = wgpu::ComputePassDescriptor { label: Some(label), ..Default::default() };
            let mut pass = encoder.begin_compute_pass(&pass);
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(groups, 1, 1);
        }
        timer.submit([encoder]);
    }
    let _wait = debugcaps::range!(DEVICE_TIME, "wait");
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(())
}

fn pipeline(device: &wgpu::Device) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let x = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 16384 * 64 * 4,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: x.as_entire_binding() }],
    });
    (pipeline, bindings)
}
