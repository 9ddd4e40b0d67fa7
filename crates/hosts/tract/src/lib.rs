//! Debug capabilities for models that run on [tract](https://github.com/sonos/tract).
