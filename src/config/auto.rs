//! `components = "auto"`, which leaves k to be chosen.

use toml::{Table, Value};

use super::keys::remove;
use super::settings::Settings;
use super::sweep::Sweep;
use crate::model::Kind;
use crate::{Error, Result};

/// The key of the number of components.
pub(crate) const COMPONENTS: &str = "model.components";
/// Its value when it is left open.
pub(crate) const AUTO: &str = "auto";

pub(crate) fn asks_for_auto(config: &Table) -> bool {
    config.get("model").and_then(|model| model.get("components")).and_then(Value::as_str) == Some(AUTO)
}

/// Takes `auto` out of a config without its sweep, and says whether it applies. A sweep over k overrides it,
/// as it does any value.
pub(crate) fn take_auto(base: &mut Table, sweep: &Sweep) -> Result<bool> {
    let is_auto = asks_for_auto(base) && !sweep.keys().iter().any(|key| key == COMPONENTS);
    let mixed = sweep.assignments_of(COMPONENTS).find(|set| is_auto || set.value.as_str() == Some(AUTO));
    if let Some(set) = mixed {
        return Err(Error::input("k is chosen for every case of a sweep, or for none")
            .for_key(&set.place)
            .with_help("set components = \"auto\" under [model] alone, or give numbers only"));
    }
    if is_auto {
        remove(base, COMPONENTS);
    }
    Ok(is_auto)
}

/// Refuses settings that suit only one k.
pub(crate) fn check_auto(settings: &Settings) -> Result<()> {
    if settings.model.kind != Kind::Mixture {
        return Err(Error::input("only a mixture has components to choose").for_key(COMPONENTS));
    }
    // A fault that changes with k comes from a value that is tied to one k.
    let faults = [2, 3].map(|k| settings.with_components(k).request().err());
    let messages = faults.each_ref().map(|fault| fault.as_ref().map(Error::message));
    let Some(fault) = faults.iter().flatten().next().filter(|_| messages[0] != messages[1]) else {
        return Ok(());
    };
    let key = fault.key().unwrap_or(COMPONENTS);
    Err(Error::input(format!("`{key}` suits only one number of components, so k cannot be chosen"))
        .for_key(key)
        .with_help("give one value that serves any number of components, or set k"))
}
