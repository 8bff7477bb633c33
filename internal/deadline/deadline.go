// Package deadline stretches every deadline of a run by one factor, since a slow
// host is not a dead one.
package deadline

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Scale multiplies deadlines. It is a flag's value.
type Scale float64

const leastScale, mostScale = 0.1, 100

// Set reads a number.
func (s *Scale) Set(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	if inRange := n >= leastScale && n <= mostScale; err != nil || !inRange {
		return fmt.Errorf("give a number from %v to %v, such as 3 for three times the time", leastScale, mostScale)
	}
	*s = Scale(n)
	return nil
}

func (s *Scale) String() string { return strconv.FormatFloat(float64(*s), 'f', -1, 64) }

// Type names the value in a command's help.
func (*Scale) Type() string { return "number" }

type scaleKey struct{}

// WithScale returns a context in which [Of] multiplies by s.
func WithScale(ctx context.Context, s Scale) context.Context {
	return context.WithValue(ctx, scaleKey{}, s)
}

// Of returns how long something may take that takes at most d on an ordinary machine.
func Of(ctx context.Context, d time.Duration) time.Duration {
	s, ok := ctx.Value(scaleKey{}).(Scale)
	if !ok {
		return d
	}
	const longest = math.MaxInt64 / 2
	return time.Duration(min(float64(d)*float64(s), longest))
}

// Seconds is [Of] for a command line, such as "2.5s". Go programs and timeout read it alike.
func Seconds(ctx context.Context, d time.Duration) string {
	return strconv.FormatFloat(Of(ctx, d).Round(time.Millisecond).Seconds(), 'f', -1, 64) + "s"
}

// Hurry returns a context whose deadlines are a share of ctx's, for a question
// to which "no answer" is an answer too.
func Hurry(ctx context.Context, share Scale) context.Context {
	return WithScale(ctx, share*Scale(Of(ctx, time.Second).Seconds()))
}

type knockKey struct{}

// WithKnock returns a context in which a host that takes no connection within d is down. The login keeps its time.
func WithKnock(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, knockKey{}, d)
}

// Knock limits the opening of a connection, if [WithKnock] has asked for that.
func Knock(ctx context.Context) (context.Context, context.CancelFunc) {
	d, ok := ctx.Value(knockKey{}).(time.Duration)
	if !ok {
		return context.WithCancel(ctx)
	}
	d = Of(ctx, d)
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("timed out: no answer in %s", d))
}
