//! [`Shard`]: one machine's share of a command's work, as `--shard K/N` names it.

use std::collections::BTreeSet;
use std::str::FromStr;

/// Part `part` of `parts`, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    part: usize,
    parts: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((part, parts)) = text.split_once('/')
            && let Ok(part) = part.parse()
            && let Ok(parts) = parts.parse()
            && (1..=parts).contains(&part)
        {
            return Ok(Self { part, parts });
        }
        Err("write K/N with K from 1 to N, such as 2/4")
    }
}

impl Shard {
    /// This shard's items, in their given order.
    ///
    /// A shard is one stretch of the items as sorted by `key`, so the split depends neither on the
    /// machine nor on the order of the arguments. With the client first in the key, each shard has
    /// few clients to download.
    pub fn select<T, K: Ord>(self, items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
        let mut sorted: Vec<usize> = (0..items.len()).collect();
        sorted.sort_by_key(|&index| key(&items[index]));
        let start = self.end_of_part(self.part - 1, items.len());
        let end = self.end_of_part(self.part, items.len());
        let chosen: BTreeSet<&usize> = sorted[start..end].iter().collect();
        items
            .into_iter()
            .enumerate()
            .filter(|(index, _)| chosen.contains(index))
            .map(|(_, item)| item)
            .collect()
    }

    fn end_of_part(self, part: usize, item_count: usize) -> usize {
        // The user may give any number of parts, so the product needs the wider type.
        (part as u128 * item_count as u128).div_ceil(self.parts as u128) as usize
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const ITEMS: usize = 23;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn shards_share_out_every_item_once_whatever_the_order(
            shuffled in Just(Vec::from_iter(0..ITEMS)).prop_shuffle(),
            parts in 1..30usize,
        ) {
            let sorted = Vec::from_iter(0..ITEMS);
            let mut all_shares = Vec::new();
            for part in 1..=parts {
                let shard = Shard { part, parts };
                let mut share = shard.select(shuffled.clone(), |item| *item);
                share.sort_unstable();
                prop_assert_eq!(&share, &shard.select(sorted.clone(), |item| *item));
                prop_assert!(share.len() <= ITEMS.div_ceil(parts));
                all_shares.extend(share);
            }
            prop_assert_eq!(all_shares, sorted);
        }
    }
}
