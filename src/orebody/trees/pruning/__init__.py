"""Cutting a grown tree back: by cost and complexity (CART), or by estimated error (C4.5)."""
