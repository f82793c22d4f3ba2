// Package sqlstore tests the SQL store on real servers, through each driver.
package sqlstore
