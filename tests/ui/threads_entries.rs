fn main() {
    fsv::threads! {};
    fsv::threads! { writer: 42 };
    fsv::threads! { writer: };
    fsv::threads! { writer: || };
    fsv::threads! { || (),, || () };
    fsv::threads! { writer: || (); reader: || () };
    fsv::threads! { writer: || {} reader: || {} };
    fsv::threads! { writer: || (), writer: || () };
    fsv::threads! { writer: |i| i };
    fsv::threads! { writer[]: |i| i };
    fsv::threads! { writer[2]: |i, j| i + j };
    fsv::threads! { writer[2]: main };
}
