// franz-go, under the contract in ../clients.ts.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const partitions = 6

type fields map[string]any

// One client. Its methods write its part of the history.
type actor struct {
	name  string
	count int
}

var (
	ctx         = context.Background()
	isFinishing atomic.Bool
	bursts      = make(chan int32, 4)
	printing    sync.Mutex
)

func main() {
	roles := map[string]func(*actor){
		"producer":   (*actor).produce,
		"burster":    (*actor).burst,
		"transactor": (*actor).transact,
		"copier":     (*actor).copy,
		"reader":     (*actor).follow,
		"classic":    func(a *actor) { a.consume("classic") },
		"consumer":   func(a *actor) { a.consume("consumer", kgo.ServerSideBalancer()) },
	}
	for _, name := range os.Args[2:] {
		go roles[strings.Split(name, "-")[0]](&actor{name: name})
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if partition, isBurst := strings.CutPrefix(lines.Text(), "burst "); isBurst {
			select {
			case bursts <- int32(must(strconv.Atoi(partition))):
			default:
			}
		} else {
			isFinishing.Store(true)
			close(bursts)
		}
	}
}

// Short timeouts, so that a client leaves a frozen gateway about as soon as the cluster does.
func (a *actor) options(more ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(os.Args[1], ",")...),
		kgo.ClientID(a.name),
		kgo.RequestTimeoutOverhead(time.Second),
		kgo.ProduceRequestTimeout(time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 250 * time.Millisecond }),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.UnknownTopicRetries(-1),
		kgo.ProducerOnDataLossDetected(func(topic string, partition int32) {
			a.note("alarm", fields{"message": "a gap in the sequence of " + topic + "/" + strconv.Itoa(int(partition))})
		}),
		kgo.TransactionTimeout(10 * time.Second),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(time.Second),
		kgo.SessionTimeout(6 * time.Second),
		kgo.RebalanceTimeout(10 * time.Second),
		kgo.HeartbeatInterval(time.Second),
	}, more...)
}

func (a *actor) note(kind string, event fields) {
	event["type"], event["client"], event["atMs"] = kind, a.name, time.Now().UnixMilli()
	printing.Lock()
	defer printing.Unlock()
	must(os.Stdout.Write(append(must(json.Marshal(event)), '\n')))
}

func (a *actor) failed(err error) bool {
	if err != nil {
		a.note("error", fields{"message": err.Error()})
	}
	return err != nil
}

func (a *actor) nextID() string {
	a.count++
	return a.name + "/" + strconv.Itoa(a.count)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
