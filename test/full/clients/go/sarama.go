package main

import (
	"github.com/IBM/sarama"
)

// Sarama picks its request versions from the Kafka release that it is told to expect.
type saramaAt struct {
	broker  string
	release sarama.KafkaVersion
}

func (s saramaAt) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = s.release
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	return config
}

func message(topic, key, value string) *sarama.ProducerMessage {
	return &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(value)}
}

func (s saramaAt) produce(topic, codec string, records []record) {
	config := s.config()
	check(config.Producer.Compression.UnmarshalText([]byte(codec)))
	producer := must(sarama.NewSyncProducer([]string{s.broker}, config))
	var messages []*sarama.ProducerMessage
	for _, r := range records {
		messages = append(messages, message(topic, r.key, r.value))
	}
	check(producer.SendMessages(messages))
	check(producer.Close())
}

func (s saramaAt) consume(from source, _ string) {
	s.inGroup(from, func(session sarama.ConsumerGroupSession, records []*sarama.ConsumerMessage) {
		for _, r := range records {
			printRecord(r.Partition, r.Offset, r.Key, r.Value)
			session.MarkMessage(r, "")
		}
		session.Commit()
	})
}

func (s saramaAt) copy(from source, target, outcome string) {
	config := s.config()
	config.Producer.Transaction.ID = from.group
	producer := must(sarama.NewSyncProducer([]string{s.broker}, config))
	s.inGroup(from, func(_ sarama.ConsumerGroupSession, records []*sarama.ConsumerMessage) {
		check(producer.BeginTxn())
		var copies []*sarama.ProducerMessage
		for _, r := range records {
			copies = append(copies, message(target, string(r.Key), outcome+" "+string(r.Value)))
			check(producer.AddMessageToTxn(r, from.group, nil))
		}
		check(producer.SendMessages(copies))
		if outcome == "commit" {
			check(producer.CommitTxn())
		} else {
			check(producer.AbortTxn())
		}
	})
	check(producer.Close())
}

// Joins the group, hands its first records to `use` while still a member, and leaves.
func (s saramaAt) inGroup(from source, use func(sarama.ConsumerGroupSession, []*sarama.ConsumerMessage)) {
	group := must(sarama.NewConsumerGroup([]string{s.broker}, from.group, s.config()))
	handler := collector{make(chan sarama.ConsumerGroupSession), make(chan *sarama.ConsumerMessage)}
	ended := make(chan struct{})
	go func() {
		check(group.Consume(ctx, []string{from.topic}, handler))
		close(ended)
	}()
	session := <-handler.sessions
	records := make([]*sarama.ConsumerMessage, from.count)
	for i := range records {
		records[i] = <-handler.records
	}
	use(session, records)
	check(group.Close())
	<-ended
}

type collector struct {
	sessions chan sarama.ConsumerGroupSession
	records  chan *sarama.ConsumerMessage
}

func (c collector) Setup(session sarama.ConsumerGroupSession) error {
	c.sessions <- session
	return nil
}

func (c collector) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c collector) ConsumeClaim(_ sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for r := range claim.Messages() {
		c.records <- r
	}
	return nil
}
