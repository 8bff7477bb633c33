package config

import (
	"fmt"
	"net/netip"
	"strings"
)

// AddressRange is the addresses From to To, both included.
type AddressRange struct {
	From, To netip.Addr
}

// ParseAddressRange reads a CIDR, A-B, or one address.
func ParseAddressRange(text string) (AddressRange, error) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		if prefix != prefix.Masked() {
			return AddressRange{}, fmt.Errorf("%s does not start its network; write %s for the whole network, or %s for the one address", text, prefix.Masked(), prefix.Addr())
		}
		return RangeOf(prefix), nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, errFrom := parseAddr(strings.TrimSpace(first))
	to, errTo := parseAddr(strings.TrimSpace(last))
	switch {
	case errFrom != nil || errTo != nil:
		return AddressRange{}, fmt.Errorf("%q is not an address range; write it as 203.0.113.240/28 or 203.0.113.240-203.0.113.250", text)
	case from.Is4() != to.Is4():
		return AddressRange{}, fmt.Errorf("%s mixes IPv4 and IPv6; give each family its own range", text)
	case to.Less(from):
		return AddressRange{}, fmt.Errorf("%s runs backwards; write %s-%s", text, to, from)
	}
	return AddressRange{from, to}, nil
}

// RangeOf returns the addresses of a network.
func RangeOf(network netip.Prefix) AddressRange {
	if !network.IsValid() {
		return AddressRange{}
	}
	from := network.Masked().Addr()
	raw := from.AsSlice()
	for bit := network.Bits(); bit < from.BitLen(); bit++ {
		raw[bit/8] |= 0x80 >> (bit % 8)
	}
	to, _ := netip.AddrFromSlice(raw)
	return AddressRange{from, to}
}

// Contains reports whether addr is in the range.
func (r AddressRange) Contains(addr netip.Addr) bool {
	return addr.IsValid() && r.From.Compare(addr) <= 0 && addr.Compare(r.To) <= 0
}

// Overlaps reports whether the ranges share an address.
func (r AddressRange) Overlaps(other AddressRange) bool {
	return r.Contains(other.From) || other.Contains(r.From)
}

// String returns a CIDR where the range is exactly one, else A-B.
func (r AddressRange) String() string {
	for bits := r.From.BitLen(); bits >= 0 && r.From.IsValid(); bits-- {
		if network := netip.PrefixFrom(r.From, bits); RangeOf(network) == r {
			return network.String()
		}
	}
	return r.From.String() + "-" + r.To.String()
}

// parseAddr refuses a zone, which may hold any text.
func parseAddr(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.Zone() != "" {
		return netip.Addr{}, fmt.Errorf("%q is not an IP address; write one such as 203.0.113.10", text)
	}
	return addr.Unmap(), nil
}
