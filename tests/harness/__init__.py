"""What several tests need around the product: clusters, channels and other builds."""
