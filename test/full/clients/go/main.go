// franz-go and sarama, under the contract in ../programs.ts. A first argument, before the broker, names the library.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/IBM/sarama"
)

type record struct{ key, value string }

// What a consumer is to read.
type source struct {
	topic, group string
	count        int
}

type library interface {
	produce(topic, codec string, records []record)
	consume(from source, protocol string)
	copy(from source, target, outcome string)
}

func main() {
	name, broker, command, args := os.Args[1], os.Args[2], os.Args[3], os.Args[4:]
	client := map[string]library{
		"franz-go":      franz{broker},
		"sarama":        saramaAt{broker, sarama.DefaultVersion},
		"sarama-newest": saramaAt{broker, sarama.MaxVersion},
	}[name]
	switch command {
	case "produce":
		records := readRecords()
		for _, codec := range args[1:] {
			client.produce(args[0], codec, records)
		}
	case "consume":
		client.consume(source{args[0], args[1], must(strconv.Atoi(args[2]))}, args[3])
	case "copy":
		client.copy(source{args[0], args[1], must(strconv.Atoi(args[2]))}, args[3], args[4])
	default:
		log.Fatalf("Unknown command %s", command)
	}
}

func readRecords() (records []record) {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		key, value, _ := strings.Cut(lines.Text(), "\t")
		records = append(records, record{key, value})
	}
	check(lines.Err())
	return records
}

func printRecord(partition int32, offset int64, key, value []byte) {
	fmt.Printf("%d\t%d\t%s\t%s\n", partition, offset, key, value)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
