package dns

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	// digestAnnotation is that of the Corefile as kk last wrote it.
	digestAnnotation = "kubekeel.io/digest"
	// forcedAnnotation counts the edits that --force replaced. The digest stays
	// the same then, and the pods must restart all the same.
	forcedAnnotation = "kubekeel.io/forced"
)

// configMap is what becomes of the ConfigMap that holds a Corefile.
type configMap struct {
	Name, Corefile string
	Annotations    map[string]string

	missing, write bool
	// edits is the diff that kk holds back, since somebody edited the Corefile.
	edits string
}

// planConfigMap compares the wanted Corefile with a live ConfigMap, which may be nil.
func planConfigMap(name, wanted string, live *kube.ConfigMap, domain string, force bool) configMap {
	c := configMap{Name: name, Corefile: wanted, Annotations: map[string]string{digestAnnotation: digest(wanted)}}
	if live == nil {
		c.missing, c.write = true, true
		return c
	}
	text, written := live.Data["Corefile"], live.Metadata.Annotations[digestAnnotation]
	forced, _ := strconv.Atoi(live.Metadata.Annotations[forcedAnnotation])
	switch edited := text != wanted && digest(text) != written && (written != "" || !isStock(text, domain)); {
	case edited && !force:
		c.Annotations, c.edits = maps.Clone(live.Metadata.Annotations), action.Diff("Corefile", text, wanted)
		return c
	case edited:
		forced++
	}
	if forced > 0 {
		c.Annotations[forcedAnnotation] = strconv.Itoa(forced)
	}
	c.write = text != wanted || written != digest(wanted)
	return c
}

// stamp goes into the pod template. It changes whenever kk changes the Corefile,
// and is empty if kk never wrote it.
func (c configMap) stamp() string {
	return strings.TrimSuffix(c.Annotations[digestAnnotation]+"-"+c.Annotations[forcedAnnotation], "-")
}

func (c configMap) manifest() action.Copy {
	return kube.Manifest(c.Name+"-configmap.yaml", templates.DNSConfigMap, c)
}

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// stockCorefiles match what kubeadm's releases write, and KubeKey for a file without a dns section, with white space folded.
var stockCorefiles = []*regexp.Regexp{
	regexp.MustCompile(`^\.:53 { errors health( { lameduck 5s })? ready ` +
		`kubernetes DOMAIN in-addr\.arpa ip6\.arpa { pods insecure fallthrough in-addr\.arpa ip6\.arpa ttl 30 } ` +
		`prometheus :9153 forward \. /etc/resolv\.conf( {( prefer_udp)? max_concurrent 1000 })? ` +
		`cache 30( { disable success DOMAIN disable denial DOMAIN })? loop reload loadbalance }$`),
	regexp.MustCompile(`^DOMAIN:53 { errors cache { success 9984 30 denial 9984 5 } ` + stockCache + ` health 169\.254\.25\.10:9254 } ` +
		`((in-addr|ip6)\.arpa:53 { errors cache 30 ` + stockCache + ` } ){2}` +
		`\.:53 { errors cache 30 reload loop bind 169\.254\.25\.10 forward \. /etc/resolv\.conf prometheus :9253 }$`),
}

const stockCache = `reload loop bind 169\.254\.25\.10 forward \. [\d.]+ { force_tcp } prometheus :9253`

func isStock(corefile, domain string) bool {
	words := strings.Fields(corefile)
	for i, word := range words {
		if word == domain || word == domain+":53" {
			words[i] = strings.Replace(word, domain, "DOMAIN", 1)
		}
	}
	return slices.ContainsFunc(stockCorefiles, func(stock *regexp.Regexp) bool { return stock.MatchString(strings.Join(words, " ")) })
}

// previous returns what takes c back to the live ConfigMap. It writes nothing unless c replaces one.
func (c configMap) previous(live kube.ConfigMap) configMap {
	old := configMap{Name: c.Name, Corefile: live.Data["Corefile"], Annotations: map[string]string{}, write: c.write && !c.missing}
	for _, key := range []string{digestAnnotation, forcedAnnotation} {
		if value := live.Metadata.Annotations[key]; value != "" {
			old.Annotations[key] = value
		}
	}
	return old
}
