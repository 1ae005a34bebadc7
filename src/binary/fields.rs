//! Reads little-endian headers, where any offset may be out of range.

use crate::Error;

/// What is left of a header.
pub(super) struct Fields<'a> {
    whole: &'a [u8],
    pub rest: &'a [u8],
    /// The format, for messages.
    what: &'static str,
    /// The end of the furthest part that was read.
    pub end: usize,
}

impl<'a> Fields<'a> {
    pub fn new(whole: &'a [u8], what: &'static str) -> Self {
        Self { whole, rest: whole, what, end: 0 }
    }

    /// Goes on from this offset of the whole.
    pub fn seek(&mut self, offset: u64) -> Result<&mut Self, Error> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.whole.get(offset..));
        self.rest = rest.ok_or_else(|| self.cut_short())?;
        Ok(self)
    }

    pub fn bytes(&mut self, length: u64) -> Result<&'a [u8], Error> {
        let parts = usize::try_from(length).ok().and_then(|length| self.rest.split_at_checked(length));
        let bytes;
        (bytes, self.rest) = parts.ok_or_else(|| self.cut_short())?;
        self.end = self.end.max(self.whole.len() - self.rest.len());
        Ok(bytes)
    }

    /// An unsigned number of so many bytes.
    pub fn number(&mut self, length: u64) -> Result<u64, Error> {
        Ok(self.bytes(length)?.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)))
    }

    /// A short string that ends in a zero byte. A longer one is cut.
    pub fn string(&self) -> &'a [u8] {
        const LONGEST: usize = 256;
        &self.rest[..self.rest.iter().take(LONGEST).take_while(|&&byte| byte != 0).count()]
    }

    fn cut_short(&self) -> Error {
        Error::new(format!("this {} is cut short or damaged: it points past its end", self.what))
    }
}
