//! One value of any type, stored without allocating if it is small.

use std::any::TypeId;
use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

type Storage = MaybeUninit<[usize; 8]>;

struct Label {
    type_id: TypeId,
    discard: fn(&Parcel),
}

/// Holds a fiber's closure until it starts, and its result until it is joined.
pub(super) struct Parcel {
    /// Set exactly while `storage` holds a value of that type, or a box of one.
    label: Cell<Option<&'static Label>>,
    storage: UnsafeCell<Storage>,
    _may_hold_anything: PhantomData<*mut ()>,
}

pub(super) const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Storage>() && align_of::<T>() <= align_of::<Storage>()
}

impl Default for Parcel {
    fn default() -> Self {
        Self {
            label: Cell::new(None),
            storage: UnsafeCell::new(Storage::uninit()),
            _may_hold_anything: PhantomData,
        }
    }
}

impl Parcel {
    /// A value that is in it already is leaked.
    #[inline]
    pub fn put<T: 'static>(&self, value: T) {
        // SAFETY: what is written fits, and no reference into the storage is ever handed out.
        unsafe {
            if fits::<T>() {
                self.storage.get().cast::<T>().write(value);
            } else {
                self.storage.get().cast::<Box<T>>().write(Box::new(value));
            }
        }
        self.label.set(Some(
            &const {
                Label {
                    type_id: TypeId::of::<T>(),
                    discard: |parcel| drop(parcel.take::<T>()),
                }
            },
        ));
    }

    #[inline]
    pub fn take<T: 'static>(&self) -> Option<T> {
        self.label
            .get()
            .filter(|label| label.type_id == TypeId::of::<T>())?;
        self.label.set(None);
        // SAFETY: the label showed that `put::<T>` wrote the storage, and without it the value is read only once.
        Some(unsafe {
            if fits::<T>() {
                self.storage.get().cast::<T>().read()
            } else {
                *self.storage.get().cast::<Box<T>>().read()
            }
        })
    }

    #[inline]
    pub fn discard(&self) {
        if let Some(label) = self.label.get() {
            (label.discard)(self);
        }
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        self.discard();
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn a_value_comes_out_once_and_only_as_its_own_type() {
        let parcel = Parcel::default();
        parcel.put([7u64; 100]);
        assert_eq!(parcel.take::<u8>(), None);
        assert_eq!(parcel.take(), Some([7u64; 100]));
        assert_eq!(parcel.take::<[u64; 100]>(), None);
    }

    #[test]
    fn a_value_that_is_never_taken_is_dropped() {
        let witness = Rc::new(());
        Parcel::default().put(Rc::clone(&witness));
        Parcel::default().put((Rc::clone(&witness), [0u8; 500]));
        assert_eq!(Rc::strong_count(&witness), 1);
    }
}
