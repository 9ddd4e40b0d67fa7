//! The query sets of one device, lent out in parts.
//!
//! Metal allows a device 32 sets, and wgpu loses the device past that. CubeCL takes up to 28.

use crate::queries::{CAPACITY, Queries};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use wgpu::{Device, QUERY_SET_MAX_QUERIES, QuerySetDescriptor, QueryType};

const MOST_SETS: u32 = 4;

#[derive(Debug)]
pub(crate) struct Pool {
    device: Device,
    stock: Mutex<Stock>,
}

#[derive(Debug, Default)]
struct Stock {
    sets: Vec<wgpu::QuerySet>,
    /// How many queries have been made into parts.
    parted: u32,
    spare: Vec<Queries>,
}

impl Pool {
    /// All timers of a device share one.
    pub(crate) fn of(device: &Device) -> Arc<Self> {
        static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());
        let mut pools = lock(&POOLS);
        pools.retain(|pool| pool.strong_count() > 0);
        let known = pools.iter().filter_map(Weak::upgrade).find(|pool| pool.device == *device);
        known.unwrap_or_else(|| {
            let pool = Arc::new(Self { device: device.clone(), stock: Mutex::default() });
            pools.push(Arc::downgrade(&pool));
            pool
        })
    }

    /// `None` if every part is out.
    pub(crate) fn take(&self) -> Option<Queries> {
        let mut stock = lock(&self.stock);
        if !stock.spare.is_empty() || stock.parted == MOST_SETS * QUERY_SET_MAX_QUERIES {
            return stock.spare.pop();
        }
        let first = stock.parted % QUERY_SET_MAX_QUERIES;
        if first == 0 {
            let (label, count) = (Some("debugcaps timestamps"), QUERY_SET_MAX_QUERIES);
            let descriptor = QuerySetDescriptor { label, ty: QueryType::Timestamp, count };
            stock.sets.push(self.device.create_query_set(&descriptor));
        }
        stock.parted += 2 * CAPACITY;
        Some(Queries::new(&self.device, stock.sets.last()?.clone(), first))
    }

    pub(crate) fn give_back(&self, queries: Queries) {
        lock(&self.stock).spare.push(queries);
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
