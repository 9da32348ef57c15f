//! Safe code returns a `&'static str` from a static OnceLock. It must stay valid.
//! expect: pass

static NAME: fsv::sync::OnceLock<String> = fsv::sync::OnceLock::new();
pub fn main() {
    let names = fsv::outcomes(|| {
        fsv::threads! {
            || { NAME.get_or_init(|| "alpha".to_string()); },
            || { NAME.get_or_init(|| "omega".to_string()); },
        };
        NAME.get().unwrap().as_str()
    });
    assert_eq!(names, ["alpha", "omega"].into());
}
