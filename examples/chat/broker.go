package main

import (
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/nsqio/go-nsq"
)

const shards = 4

// A Broker sends and receives messages through an nsqd, on one topic for each shard.
type Broker struct {
	address   string
	producer  *nsq.Producer
	consumers []*nsq.Consumer
}

// NewBroker connects when it is first used.
func NewBroker(address string) (*Broker, error) {
	producer, err := nsq.NewProducer(address, quietConfig())
	if err != nil {
		return nil, err
	}
	return &Broker{address: address, producer: producer}, nil
}

// quietConfig returns go-nsq's default settings, except that it logs only errors.
func quietConfig() *nsq.Config {
	config := nsq.NewConfig()
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	return config
}

func topic(shard int) string { return fmt.Sprint("chat-", shard) }

// Publish sends m to its conversation's shard, so that one consumer numbers each conversation.
func (b *Broker) Publish(m Message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return b.producer.Publish(topic(m.Conversation.Shard(shards)), body)
}

// Consume calls handle at least once for each message of a shard. An error has it delivered again.
func (b *Broker) Consume(shard int, handle func(*nsq.Message, Message) error) error {
	config := quietConfig()
	config.MaxAttempts = 0       // by default go-nsq drops a message after five
	config.OutputBufferSize = -1 // by default nsqd may hold one back for 250 ms
	consumer, err := nsq.NewConsumer(topic(shard), "store", config)
	if err != nil {
		return err
	}
	consumer.AddHandler(nsq.HandlerFunc(func(delivery *nsq.Message) error {
		var m Message
		if err := json.Unmarshal(delivery.Body, &m); err != nil {
			log.Printf("dropping %.200q, which no redelivery would mend: %v", delivery.Body, err)
			return nil
		}
		return handle(delivery, m)
	}))
	b.consumers = append(b.consumers, consumer)
	return consumer.ConnectToNSQD(b.address)
}

// Close waits for the handlers that are running.
func (b *Broker) Close() {
	b.producer.Stop()
	for _, consumer := range b.consumers {
		consumer.Stop()
		<-consumer.StopChan
	}
}
