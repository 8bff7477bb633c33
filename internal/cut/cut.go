// Package cut says where the middle of a long output was left out.
package cut

// Tail is how many bytes follow that place.
const Tail = 64 << 10
