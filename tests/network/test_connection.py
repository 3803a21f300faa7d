import pytest

from kvqa_build.network.connection import is_public_address

PRIVATE_IPV4_ADDRESSES = ["10.1.2.3", "172.16.0.9", "192.168.7.7", "169.254.7.7", "100.64.0.7", "0.0.0.0", "224.0.0.7"]
PRIVATE_IPV6_ADDRESSES = ["::1", "fe80::7", "fd00::7", "fec0::7"]
PRIVATE_IPV4_IN_IPV6_ADDRESSES = ["::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.1.2.3", "2002:7f00:1::"]


@pytest.mark.parametrize("address", PRIVATE_IPV4_ADDRESSES + PRIVATE_IPV6_ADDRESSES + PRIVATE_IPV4_IN_IPV6_ADDRESSES)
def test_private_and_special_purpose_addresses_are_not_public(address):
    assert not is_public_address(address)


@pytest.mark.parametrize("address", ["93.184.0.7", "2a00::7", "64:ff9b::93.184.0.7"])
def test_global_addresses_are_public(address):
    assert is_public_address(address)
