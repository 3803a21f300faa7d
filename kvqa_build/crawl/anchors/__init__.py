"""Select the anchors of a crawl."""
