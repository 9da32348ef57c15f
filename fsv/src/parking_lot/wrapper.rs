//! What joins a `lock_api` lock to a model: it sits in a `Data`, so that a static one is fresh in
//! each execution.

/// Defines a lock that dereferences to `lock_api`'s. The methods that are listed can be named by path too.
macro_rules! wrapper {
    ($(#[$doc:meta])* $name:ident, $constructor:ident, $inner:ty $(, $method:ident -> $result:ty)*) => {
        $(#[$doc])*
        ///
        /// It dereferences to `lock_api`'s lock, which has the rest of its methods.
        pub struct $name<T: ?Sized>(Data<$inner>);

        // SAFETY: shared access only ever reaches the inner lock.
        unsafe impl<T: ?Sized> Sync for $name<T> where $inner: Sync {}

        #[doc = concat!("[`", stringify!($name), "::new`].")]
        pub const fn $constructor<T>(value: T) -> $name<T> {
            $name::new(value)
        }

        impl<T> $name<T> {
            /// Creates an unlocked lock. A static one is fresh in each execution.
            pub const fn new(value: T) -> Self {
                Self(Data::new(<$inner>::new(value)))
            }

            /// Returns the data.
            pub fn into_inner(self) -> T {
                self.0.into_inner().into_inner()
            }
        }

        impl<T: ?Sized> $name<T> {
            $(#[doc = concat!("`lock_api`'s `", stringify!($method), "`.")]
            #[track_caller]
            pub fn $method(&self) -> $result {
                (**self).$method()
            })*

            /// Borrows the data without locking.
            #[track_caller]
            pub fn get_mut(&mut self) -> &mut T {
                (**self).get_mut()
            }
        }

        impl<T: ?Sized> std::ops::Deref for $name<T> {
            type Target = $inner;

            #[track_caller]
            fn deref(&self) -> &$inner {
                // SAFETY: nothing borrows it mutably.
                unsafe { &*self.0.get(Site::caller()) }
            }
        }

        impl<T: ?Sized> std::ops::DerefMut for $name<T> {
            #[track_caller]
            fn deref_mut(&mut self) -> &mut $inner {
                // SAFETY: `self` is borrowed exclusively.
                unsafe { &mut *self.0.get(Site::caller()) }
            }
        }

        impl<T: Default> Default for $name<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $name<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}
pub(super) use wrapper;
