package s3

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// maxClockSkew is how far a clock can be from S3's before its requests are refused.
const maxClockSkew = 15 * time.Minute

// A retention is a lock for a new checkpoint. The zero retention is no lock.
type retention struct {
	mode     types.ObjectLockMode
	period   time.Duration
	holdDays int32 // if not 0, an event hold keeps the object until this long after its release
}

// defaultOf returns the lock that a bucket gives to an object whose request states none.
func defaultOf(lock *types.ObjectLockConfiguration) retention {
	if lock == nil || lock.Rule == nil || lock.Rule.DefaultRetention == nil {
		return retention{}
	}
	d := lock.Rule.DefaultRetention
	r := retention{mode: types.ObjectLockMode(d.Mode), period: time.Duration(inDays(d.Days, d.Years)) * day}
	if hold := d.DefaultEventHold; hold != nil {
		r.holdDays = inDays(hold.Days, hold.Years)
	}
	return r
}

// inDays counts as many leap days as the years can have.
func inDays(days, years *int32) int32 {
	y := aws.ToInt32(years)
	return min(aws.ToInt32(days)+365*y+(y+3)/4, int32(maxRetention/day))
}

// choose returns the lock that the URL asks for, raised to the bucket's default.
func choose(asked, byDefault retention) (retention, error) {
	if byDefault == (retention{}) {
		return retention{mode: cmp.Or(asked.mode, compliance), period: cmp.Or(asked.period, defaultRetention)}, nil
	}
	r := byDefault
	if asked.period > 0 && asked.period >= byDefault.period {
		r.mode, r.period = compliance, asked.period
	}
	switch {
	case asked.mode == "":
	case byDefault.mode != compliance:
		r.mode = asked.mode
	case asked.mode == governance && r.period > byDefault.period:
		// Raising the mode would make a long lock that nobody asked for, and that nobody can lift.
		return retention{}, errors.New("mode=governance would weaken the bucket's default lock, which is in compliance mode: " +
			"leave out retain to take that lock, or leave out mode to extend it")
	}
	return r, nil
}

// setLock gives a request its lock. A lock in a request replaces the bucket's
// default, even a stronger one, so the default is read anew for each checkpoint.
func (b *bucket) setLock(ctx context.Context, request *s3.PutObjectInput) error {
	lock, err := b.lock(ctx)
	if err != nil || lock == nil && b.asked == (retention{}) {
		return err
	}
	current := defaultOf(lock)
	byDefault := current
	if current != (retention{}) {
		b.lastDefault.Store(&current)
	} else if last := b.lastDefault.Load(); last != nil {
		byDefault = *last
	}
	r, err := choose(b.asked, byDefault)
	if err != nil || r == current { // the bucket applies its own default exactly
		return err
	}
	request.ObjectLockMode = r.mode
	if r.period > 0 {
		period := r.period
		if byDefault.period > 0 { // the bucket would count from its own clock
			period = min(max(period, byDefault.period+maxClockSkew), maxRetention)
		}
		request.ObjectLockRetainUntilDate = aws.Time(time.Now().Add(period).Truncate(time.Second))
	}
	if r.holdDays > 0 {
		request.ObjectLockEventHold, request.ObjectLockEventHoldDurationDays = types.ObjectLockEventHoldOn, &r.holdDays
	}
	return nil
}
