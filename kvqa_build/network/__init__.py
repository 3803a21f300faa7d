"""What the HTTP clients share: headers, connections, rate limits, retries and a bounded response reader."""
