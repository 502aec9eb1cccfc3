package s3

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// explainArchived says why an object cannot be read until it is restored. A check
// cannot pass over it, as it may be the only checkpoint that contradicts the database.
func (b *bucket) explainArchived(ctx context.Context, name string, state *types.InvalidObjectState) error {
	const restore = "then restore the archived versions with `aws s3api restore-object`"
	if state.AccessTier != "" {
		return fmt.Errorf("read %q: Intelligent-Tiering has moved it to an archive tier: keep %s out of the bucket's archive configuration, %s", name, b, restore)
	}
	rule := "a lifecycle rule"
	if ids := b.archivingRules(ctx, b.prefix+name); len(ids) > 0 {
		rule = "the lifecycle rule " + strings.Join(ids, " or ")
	}
	return fmt.Errorf("read %q: %s has moved it to Glacier: keep %s out of that rule or make it use GLACIER_IR, %s", name, rule, b, restore)
}

// archivingRules returns the quoted ids of the lifecycle rules that can archive the
// key. It returns none without the right to read them.
func (b *bucket) archivingRules(ctx context.Context, key string) (ids []string) {
	lifecycle, err := b.client.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &b.name})
	if err != nil {
		return nil
	}
	for _, rule := range lifecycle.Rules {
		if rule.Status == types.ExpirationStatusEnabled && strings.HasPrefix(key, prefixOf(rule)) && archives(rule) {
			ids = append(ids, strconv.Quote(aws.ToString(rule.ID)))
		}
	}
	return ids
}

func prefixOf(rule types.LifecycleRule) string {
	switch {
	case rule.Filter == nil:
		return aws.ToString(rule.Prefix) //nolint:staticcheck // older rules still have this form
	case rule.Filter.And != nil:
		return aws.ToString(rule.Filter.And.Prefix)
	}
	return aws.ToString(rule.Filter.Prefix)
}

func archives(rule types.LifecycleRule) bool {
	var classes []types.TransitionStorageClass
	for _, t := range rule.Transitions {
		classes = append(classes, t.StorageClass)
	}
	for _, t := range rule.NoncurrentVersionTransitions {
		classes = append(classes, t.StorageClass)
	}
	return slices.Contains(classes, types.TransitionStorageClassGlacier) || slices.Contains(classes, types.TransitionStorageClassDeepArchive)
}
